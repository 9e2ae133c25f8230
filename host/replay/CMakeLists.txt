weir_library(replay PUBLIC weir::trace weir::traffic)
