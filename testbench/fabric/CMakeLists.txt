weir_library(fabric PUBLIC weir::checkers weir::examples)
