weir_test(link SOURCES link_test.cpp LIBRARIES weir::link)
