weir_library(fabric
  SOURCES border.cpp buffer_plan.cpp clocking.cpp collective_plan.cpp congestion_plan.cpp
          deadlock.cpp fabric.cpp fault_injector.cpp fault_plan.cpp host_plan.cpp network.cpp
          node_plan.cpp open_loop_plan.cpp placement.cpp plan.cpp recorder.cpp reduction_plan.cpp
          relay.cpp route_plan.cpp section.cpp simulate.cpp supervisor.cpp switch_plan.cpp
          topology_plan.cpp traffic_plan.cpp vxlan_plan.cpp
  PUBLIC weir::telemetry weir::exec weir::peers)
