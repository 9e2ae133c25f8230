weir_library(examples PUBLIC weir::wire)
