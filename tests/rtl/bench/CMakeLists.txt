include(package.cmake)

add_library(weir_rtl_bench STATIC bench.cpp packed.cpp)
target_include_directories(weir_rtl_bench PUBLIC . ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/tests
                                                 ${PROJECT_BINARY_DIR}/include/verilated)
target_link_libraries(weir_rtl_bench PUBLIC weir_verilator_runtime weir::wire)
target_compile_options(weir_rtl_bench PRIVATE ${WEIR_CHECKS})

# weir_block_test(NAME SOURCES file... BLOCKS "block [parameter=value...]"...)
#
# Makes the GoogleTest program NAME_test, in which module weir_BLOCK is the class VBLOCK.
function(weir_block_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;BLOCKS" ${ARGN})
  add_library(weir_${name}_blocks STATIC)
  foreach(words IN LISTS ARG_BLOCKS)
    separate_arguments(words)
    list(POP_FRONT words block)
    weir_verilate(weir_${name}_blocks weir_${block} V${block} PARAMETERS ${words} QUICK)
  endforeach()
  weir_test(${name} SOURCES ${ARG_SOURCES} LIBRARIES weir_${name}_blocks weir_rtl_bench)
endfunction()
