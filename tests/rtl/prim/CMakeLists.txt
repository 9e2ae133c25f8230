weir_block_test(prim SOURCES prim_test.cpp BLOCKS lane_timers "ram Width=40 Depth=8" "round_robin N=5")
