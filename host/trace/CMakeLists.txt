weir_library(trace SOURCES capture_writer.cpp PUBLIC weir::wire PRIVATE PkgConfig::pcap)
