weir_test(results SOURCES results_test.cpp
          LIBRARIES weir::results weir_scratch_folder nlohmann_json::nlohmann_json)
