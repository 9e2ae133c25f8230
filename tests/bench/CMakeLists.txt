add_executable(weir_bench bench.cpp)
target_link_libraries(weir_bench PRIVATE weir::fabric)
target_compile_options(weir_bench PRIVATE ${WEIR_CHECKS})
set_target_properties(weir_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
