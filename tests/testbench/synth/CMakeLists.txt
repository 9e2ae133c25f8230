weir_test(synth SOURCES synth_test.cpp LIBRARIES weir::synth weir::tools weir_scratch_folder)
