add_library(weir_gating_specimens STATIC)
foreach(form "Vlate" "Vearly;ANSWERS_EARLY" "Vedges;PARAMETERS;BothEdges=1'b1")
  list(POP_FRONT form class)
  weir_verilate(weir_gating_specimens gating_specimen ${class} SOURCES gating_specimen.sv QUICK GATED ${form})
endforeach()

weir_test(gating SOURCES gating_test.cpp LIBRARIES weir_gating_specimens weir::verilated)
