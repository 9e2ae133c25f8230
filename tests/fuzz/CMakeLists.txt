option(WEIR_FUZZ "Build weir_fuzz, which needs clang" OFF)
find_package(rapidcheck REQUIRED)

# A sweep's parsers are compiled in here, since their library would bring the whole simulator.
set(sweep ${PROJECT_SOURCE_DIR}/testbench/sweep)
add_library(weir_fuzz_targets OBJECT binary_targets.cpp result_targets.cpp targets.cpp
                                     text_targets.cpp ${sweep}/grid.cpp ${sweep}/outcome.cpp)
target_include_directories(weir_fuzz_targets PRIVATE ${PROJECT_BINARY_DIR}/include/sweep)
target_link_libraries(weir_fuzz_targets PUBLIC weir::compare weir::peers weir::regress weir::report
                                               weir::scenario weir::synth)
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
