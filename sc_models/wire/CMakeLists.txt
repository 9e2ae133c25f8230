weir_library(wire SOURCES quantity.cpp PUBLIC fmt::fmt)
