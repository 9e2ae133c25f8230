weir_test(fabric SOURCES plan_test.cpp LIBRARIES weir::fabric)
