weir_block_test(buffer
  SOURCES buffer_test.cpp
  BLOCKS "free_list Cells=16" "voq Ports=3 Cells=32" "input_buffer Ports=3 Cells=128")
