weir_library(trace
  SOURCES capture.cpp capture_requests.cpp capture_stream.cpp capture_writer.cpp clocks.cpp
          connection.cpp copies.cpp crowd.cpp findings.cpp inspect.cpp link_layer.cpp merge.cpp
          messages.cpp mirrors.cpp other_frames.cpp pairing.cpp script.cpp script_builder.cpp
          script_join.cpp spool.cpp time_order.cpp trace.cpp trace_reader.cpp trace_writer.cpp
          tunnels.cpp
  PUBLIC weir::wire
  PRIVATE PkgConfig::pcap ZLIB::ZLIB nlohmann_json::nlohmann_json)
