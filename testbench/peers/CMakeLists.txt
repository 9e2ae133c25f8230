weir_library(peers
  SOURCES connection_matrix.cpp flow_file.cpp hpcc_config.cpp hpcc_flows.cpp hpcc_topology.cpp
          ib_topology.cpp lines.cpp size_cdf.cpp topology_file.cpp wiring.cpp
  PUBLIC weir::topology weir::traffic)
