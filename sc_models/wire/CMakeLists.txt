weir_library(wire PUBLIC fmt::fmt)
