weir_library(scenario PUBLIC weir::replay weir::verilated)
