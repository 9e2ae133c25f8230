weir_library(traffic PUBLIC weir::nic)
