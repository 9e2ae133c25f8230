# An odd radix, verilated both ways, to show that the sliced model is weir_switch.
weir_model(small Ports=3 Cells=1024)
add_library(weir_model_whole STATIC whole_model.cpp)
weir_verilate(weir_model_whole weir_switch Vwhole PARAMETERS Ports=3 BufferBytes=65536)

# Free of GoogleTest, and so optimised.
add_library(weir_rtl_harness STATIC harness.cpp)
target_include_directories(weir_rtl_harness PUBLIC . ..)
target_link_libraries(weir_rtl_harness PUBLIC weir::fabric)
target_compile_options(weir_rtl_harness PRIVATE ${WEIR_CHECKS})

weir_test(rtl
  SOURCES buffer_test.cpp credit_test.cpp crossbar_test.cpp csr_test.cpp ecn_test.cpp pause_test.cpp
          rig.cpp route_test.cpp switch_test.cpp
  LIBRARIES weir_rtl_harness weir_model_small weir_model_whole)

add_test(NAME Manual.ListsTheRegistersOfTheRtl
         COMMAND ${CMAKE_COMMAND} -E compare_files ${PROJECT_BINARY_DIR}/registers.md
                 ${PROJECT_SOURCE_DIR}/docs/registers.md)

add_subdirectory(bench)
add_subdirectory(prim)
add_subdirectory(fpga)
add_subdirectory(csr)
add_subdirectory(buffer)
add_subdirectory(port)
add_subdirectory(route)
add_subdirectory(crossbar)
