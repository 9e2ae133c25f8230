weir_library(synth SOURCES design.cpp figures.cpp report.cpp synth.cpp yosys.cpp
             PUBLIC weir::verilated PRIVATE weir::tools nlohmann_json::nlohmann_json)
