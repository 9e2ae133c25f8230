# Reads the register map out of its SystemVerilog package, and writes it as a C++ header and as the
# manual's table.

set(package ${WEIR_RTL_DIR}/pkg/weir_csr_pkg.sv)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${package})
file(STRINGS ${package} lines REGEX "^ +Reg[A-Za-z]+ += 8'h")

set(names "")
set(cases "")
set(rows "")
foreach(line IN LISTS lines)
  if(NOT line MATCHES "Reg([A-Za-z]+) += 8'h([0-9A-F]+),? +// (.*)")
    message(FATAL_ERROR "${package}: cannot read '${line}'")
  endif()
  set(number ${CMAKE_MATCH_2})
  string(APPEND rows "| 0x${number} | `${CMAKE_MATCH_1}` | ${CMAKE_MATCH_3} |\n")
  string(REGEX REPLACE "([a-z])([A-Z])" "\\1_\\2" name ${CMAKE_MATCH_1})
  string(TOLOWER ${name} name)
  string(APPEND names "  ${name} = 0x${number},\n")
  string(APPEND cases "    case Register::${name}: return \"${name}\";\n")
endforeach()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/include/verilated/weir/registers.hpp CONTENT [[
// Generated from rtl/pkg/weir_csr_pkg.sv.
#pragma once
#include <cstdint>
namespace weir {
enum class Register : std::uint8_t {
@names@};
constexpr const char* name(Register target) {
  switch (target) {
@cases@  }
  return "unknown";
}
}
]] @ONLY)
configure_file(registers.md.in ${PROJECT_BINARY_DIR}/registers.md @ONLY)
