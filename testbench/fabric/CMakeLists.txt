weir_library(fabric
  SOURCES buffer_plan.cpp clocking.cpp fabric.cpp plan.cpp recorder.cpp simulate.cpp supervisor.cpp
          traffic_plan.cpp
  PUBLIC weir::checkers)
