option(WEIR_FUZZ "Build weir_fuzz, which needs clang" OFF)
find_package(rapidcheck REQUIRED)

# Three parsers are compiled in here, since their libraries would bring the whole simulator.
set(testbench ${PROJECT_SOURCE_DIR}/testbench)
add_library(weir_fuzz_targets OBJECT
  binary_targets.cpp text_targets.cpp targets.cpp ${testbench}/regress/coverage.cpp
  ${testbench}/regress/test_plan.cpp ${testbench}/sweep/grid.cpp)
target_include_directories(weir_fuzz_targets PRIVATE ${PROJECT_BINARY_DIR}/include/regress
                                                     ${PROJECT_BINARY_DIR}/include/sweep)
target_link_libraries(weir_fuzz_targets PUBLIC weir::peers weir::scenario weir::tools)
target_compile_definitions(weir_fuzz_targets
                           PUBLIC WEIR_FUZZ_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")
target_compile_options(weir_fuzz_targets PRIVATE ${WEIR_CHECKS})

weir_test(properties SOURCES codecs_test.cpp seeds_test.cpp LIBRARIES weir_fuzz_targets rapidcheck)

if(WEIR_FUZZ)
  add_executable(weir_fuzz)
  target_link_libraries(weir_fuzz PRIVATE weir_fuzz_targets)
  # The SystemC library wants an sc_main, and no parser calls into it.
  target_link_options(weir_fuzz PRIVATE -fsanitize=fuzzer LINKER:--defsym=sc_main=main)
endif()
