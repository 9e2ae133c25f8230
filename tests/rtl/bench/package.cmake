# Verilator shows a packed struct as plain bits. This writes the RTL packages' types as C++ types of
# the same names and fields, in weir_pkg.hpp, for put() and get() of packed.hpp.

set(text "")
foreach(package weir_pkg weir_csr_pkg)
  set(package ${WEIR_RTL_DIR}/pkg/${package}.sv)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${package})
  file(READ ${package} part)
  string(APPEND text "${part}")
endforeach()
# Semicolons and square brackets mean something in CMake's lists.
string(REGEX REPLACE "//[^\n]*|weir_pkg::" "" text "${text}")
string(REPLACE ";" "!" text "${text}")
string(REGEX REPLACE "\\[([^]:]+):0\\]" "<\\1 + 1>" text "${text}")

# Sets `type` and `name` from a declaration such as "cells_t <8 + 1> limit_cells".
function(translate declaration)
  string(REGEX MATCH "([a-z_]+) +(<.*>)? *([a-z_0-9]+)$" _ "${declaration}")
  set(type ${CMAKE_MATCH_1})
  set(name ${CMAKE_MATCH_3} PARENT_SCOPE)
  string(REGEX MATCHALL "[^<>]+" sizes "${CMAKE_MATCH_2}")
  list(REVERSE sizes)
  if(type STREQUAL logic)
    list(APPEND sizes 1)
    list(POP_FRONT sizes width)
    list(POP_BACK sizes)
    set(type "Bits<${width}>")
  endif()
  foreach(size IN LISTS sizes)
    set(type "std::array<${type}, ${size}>")
  endforeach()
  set(type ${type} PARENT_SCOPE)
endfunction()

set(code "")
string(REGEX MATCHALL "localparam int [^!]+|typedef [^!{]+({[^}]+}[^!]+)?" items "${text}")
foreach(item IN LISTS items)
  if(item MATCHES "^localparam int (.*)")
    string(APPEND code "inline constexpr unsigned ${CMAKE_MATCH_1};\n")
  elseif(item MATCHES "^typedef struct packed {(.*)! *\n *} *(.*)")
    set(struct ${CMAKE_MATCH_2})
    string(REPLACE "!" ";" fields "${CMAKE_MATCH_1}")
    string(APPEND code "struct ${struct} {\n")
    set(visits "")
    foreach(field IN LISTS fields)
      translate("${field}")
      string(APPEND code "  ${type} ${name}{};\n")
      string(PREPEND visits " visitor(\"${name}\", ${name});")
    endforeach()
    string(APPEND code "  void visit(Visitor& visitor) {${visits} }\n"
                       "  bool operator==(const ${struct}&) const = default;\n};\n")
  elseif(item MATCHES "^typedef enum logic (<.*>) {(.*)} *(.*)")
    string(APPEND code "using ${CMAKE_MATCH_3} = Bits${CMAKE_MATCH_1};\n")
    string(REPLACE "8'h" "0x" values "${CMAKE_MATCH_2}")
    string(APPEND code "enum : u64 {${values}};\n")
  else()
    translate("${item}")
    string(APPEND code "using ${name} = ${type};\n")
  endif()
endforeach()

file(CONFIGURE OUTPUT weir_pkg.hpp CONTENT [[
// Generated from rtl/pkg.
#pragma once
#include "packed.hpp"
namespace weir::test {
@code@}
]] @ONLY)
