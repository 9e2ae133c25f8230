weir_library(compare
  SOURCES capture_difference.cpp child_run.cpp compare.cpp divergence.cpp figures.cpp
          frame_text.cpp message_difference.cpp stored_run.cpp tolerance.cpp
  PUBLIC weir::wire
  PRIVATE weir::results weir::tools weir::trace PkgConfig::pcap nlohmann_json::nlohmann_json)
