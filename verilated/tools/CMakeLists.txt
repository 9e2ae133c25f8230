weir_library(tools SOURCES csv.cpp files.cpp folders.cpp locations.cpp process.cpp
             PUBLIC weir::wire)
