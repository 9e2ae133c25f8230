weir_block_test(route SOURCES route_test.cpp BLOCKS "router Ports=5 Width=64 Sets=256")
