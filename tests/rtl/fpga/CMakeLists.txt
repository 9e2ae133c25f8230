weir_block_test(lone_port SOURCES port_test.cpp BLOCKS port)

add_library(weir_model_axi STATIC)
weir_verilate(weir_model_axi weir_axi_switch Vaxi
              PARAMETERS Ports=2 BufferBytes=65536 RouteEntries=64 QUICK)
weir_test(axi SOURCES axi_test.cpp stream_test.cpp ../rig.cpp
          LIBRARIES weir_model_axi weir_rtl_bench weir_rtl_harness)
set_source_files_properties(axi_test.cpp PROPERTIES COMPILE_DEFINITIONS
                            WEIR_REGISTER_TABLE="${PROJECT_BINARY_DIR}/registers.md")
