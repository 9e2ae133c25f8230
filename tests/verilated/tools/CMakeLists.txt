weir_test(tools SOURCES csv_test.cpp files_test.cpp LIBRARIES weir::tools weir_scratch_folder)
