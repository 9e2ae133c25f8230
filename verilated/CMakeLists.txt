set(WEIR_PRESETS 8 16 CACHE STRING "The radices, from 2 to 128, that are built into weir")

include(recipe.cmake)
include(registers.cmake)

set(declarations "")
set(entries "")
foreach(ports ${WEIR_PRESETS})
  weir_model(switch${ports} Ports=${ports})
  list(APPEND models weir_model_switch${ports})
  string(APPEND declarations "std::unique_ptr<Model> make_switch${ports}();\n")
  string(APPEND entries "{${ports}, make_switch${ports}}, ")
endforeach()
file(CONFIGURE OUTPUT presets.cpp CONTENT [[
#include "weir/verilated/model.hpp"
namespace weir {
@declarations@
std::map<unsigned, ModelFactory> presets() { return {@entries@}; }
}
]] @ONLY)

weir_library(verilated
  SOURCES driver.cpp mac.cpp register_bus.cpp switch.cpp ${CMAKE_CURRENT_BINARY_DIR}/presets.cpp
  PUBLIC weir::link
  PRIVATE ${models})
