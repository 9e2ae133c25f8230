weir_library(scenario
  SOURCES batch.cpp codec.cpp collective_keys.cpp congestion_keys.cpp copy_keys.cpp document.cpp
          fabric_keys.cpp hardware_keys.cpp host_keys.cpp keys.cpp load.cpp named_rtl.cpp nearest.cpp
          node_keys.cpp open_loop_keys.cpp profile_keys.cpp reader.cpp source_kind.cpp vxlan_keys.cpp
          write.cpp
  PUBLIC weir::collectives weir::copies weir::replay weir::topology weir::verilated
  PRIVATE weir::examples weir::peers tomlplusplus::tomlplusplus Threads::Threads)
