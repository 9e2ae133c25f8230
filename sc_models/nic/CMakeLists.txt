weir_library(nic PUBLIC weir::link)
