weir_library(checkers PUBLIC weir::results)
