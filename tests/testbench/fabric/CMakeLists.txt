weir_test(fabric SOURCES placement_test.cpp plan_test.cpp LIBRARIES weir::fabric)
