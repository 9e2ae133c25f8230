add_library(weir_gating_specimens STATIC)
foreach(form "Vlate" "Vearly;ANSWERS_EARLY" "Vedges;PARAMETERS;BothEdges=1'b1")
  list(POP_FRONT form class)
  weir_verilate(weir_gating_specimens gating_specimen ${class} SOURCES gating_specimen.sv QUICK GATED ${form})
endforeach()

set(WEIR_GATING_SEED 1 CACHE STRING "The seed of the random design that gating is tested on")
set(design ${CMAKE_CURRENT_BINARY_DIR}/gating_random.sv)
add_custom_command(
  OUTPUT ${design}
  COMMAND ${WEIR_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/random_design.py ${WEIR_GATING_SEED} ${design}
  DEPENDS random_design.py VERBATIM)
weir_verilate(weir_gating_specimens gating_random Vrandom SOURCES ${design} QUICK GATED)

weir_test(gating SOURCES gating_test.cpp LIBRARIES weir_gating_specimens weir::verilated)
