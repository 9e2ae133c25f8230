weir_library(results PUBLIC weir::scenario)
