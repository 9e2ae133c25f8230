weir_library(link SOURCES channel.cpp kernel.cpp PUBLIC weir::wire PkgConfig::systemc)
