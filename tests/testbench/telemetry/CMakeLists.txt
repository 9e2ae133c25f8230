weir_test(telemetry SOURCES diagnosis_test.cpp host_test.cpp journeys_test.cpp probe_test.cpp
          split_test.cpp timeline_test.cpp
          LIBRARIES weir::fabric weir_scratch_folder)
target_include_directories(telemetry_test PRIVATE ${PROJECT_SOURCE_DIR}/tests/system)
