weir_library(trace PUBLIC weir::wire)
