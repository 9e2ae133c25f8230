set(WEIR_PRESETS 8 16 CACHE STRING "The hardware that is built in: PORTS, or PORTSxBITS")

add_subdirectory(tools)
include(recipe.cmake)
include(registers.cmake)

set(route_sets 512)
set(declarations "")
set(entries "")
foreach(preset ${WEIR_PRESETS})
  string(REPLACE x ";" numbers ${preset}x512)
  list(POP_FRONT numbers ports width)
  weir_switch_model(switch${preset} ${ports} ${width} ${route_sets})
  list(APPEND models weir_model_switch${preset})
  string(APPEND declarations "std::unique_ptr<Model> make_switch${preset}();\n")
  string(APPEND entries "{${ports}, ${width}, make_switch${preset}}, ")
endforeach()
file(CONFIGURE OUTPUT presets.cpp CONTENT [[
#include "weir/verilated/hardware.hpp"
namespace weir {
@declarations@
std::vector<Preset> presets() { return {@entries@}; }
unsigned preset_route_sets() { return @route_sets@; }
}
]] @ONLY)

file(GLOB packed CONFIGURE_DEPENDS *.hpp gating/*.* module/* ../sc_models/wire/*.hpp)
list(TRANSFORM WEIR_RTL_FILES PREPEND ${WEIR_RTL_DIR}/ OUTPUT_VARIABLE rtl)
add_custom_command(
  OUTPUT module_sources.cpp
  COMMAND ${CMAKE_COMMAND} -DRTL=${WEIR_RTL_DIR} -DVERILATOR=${WEIR_VERILATOR}
          -DCOMPILER=${CMAKE_CXX_COMPILER} -DCOMPILER_VERSION=${CMAKE_CXX_COMPILER_VERSION}
          -DPROCESSOR=${CMAKE_SYSTEM_PROCESSOR} -P ${CMAKE_CURRENT_SOURCE_DIR}/module/pack.cmake
  DEPENDS ${packed} ${rtl} ${WEIR_RTL_DIR}/weir.f ../cmake/toolchain.cmake coverage.cpp gather.cmake
          recipe.cmake rtl_messages.cpp weir.vlt
  COMMENT "Packing the sources of hardware modules"
  VERBATIM)

weir_library(verilated
  SOURCES driver.cpp hardware.cpp mac.cpp module_build.cpp module_cache.cpp own_rtl.cpp
          reduction_driver.cpp register_bus.cpp switch.cpp timetable.cpp
          ${CMAKE_CURRENT_BINARY_DIR}/module_sources.cpp ${CMAKE_CURRENT_BINARY_DIR}/presets.cpp
  PUBLIC weir::link weir::reduction
  PRIVATE ${models} weir::tools ${CMAKE_DL_LIBS})
