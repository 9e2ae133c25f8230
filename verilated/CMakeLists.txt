weir_library(verilated PUBLIC weir::link)
