add_library(weir_trace_text INTERFACE)
target_include_directories(weir_trace_text INTERFACE .)

weir_test(trace
  SOURCES capture_test.cpp inspect_test.cpp limits_test.cpp merge_test.cpp messages_test.cpp
          sniffer.cpp verbs_trace_test.cpp
  LIBRARIES weir::trace weir_scratch_folder nlohmann_json::nlohmann_json ZLIB::ZLIB)

find_program(WEIR_PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH)
add_test(NAME Capture.EveryFormGivesTheSameRequests
         COMMAND ${WEIR_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/forms_test.py)
set_tests_properties(Capture.EveryFormGivesTheSameRequests
                     PROPERTIES ENVIRONMENT WEIR_PROGRAM=$<TARGET_FILE:weir> LABELS trace)
