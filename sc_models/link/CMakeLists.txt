weir_library(link SOURCES channel.cpp headroom.cpp kernel.cpp PUBLIC weir::wire PkgConfig::systemc)
