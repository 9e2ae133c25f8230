weir_test(nic
  SOURCES endpoint_test.cpp recovery_test.cpp scheduling_test.cpp transport_test.cpp verbs_test.cpp
  LIBRARIES weir::nic)
