weir_test(quantity SOURCES quantity_test.cpp LIBRARIES weir::wire)
