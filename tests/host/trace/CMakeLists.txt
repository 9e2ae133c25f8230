weir_test(trace
  SOURCES capture_test.cpp inspect_test.cpp merge_test.cpp messages_test.cpp sniffer.cpp
  LIBRARIES weir::trace nlohmann_json::nlohmann_json ZLIB::ZLIB)
