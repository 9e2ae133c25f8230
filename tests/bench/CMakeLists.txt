add_executable(weir_bench bench.cpp)
target_link_libraries(weir_bench PRIVATE weir::fabric)
target_compile_options(weir_bench PRIVATE ${WEIR_CHECKS})
set_target_properties(weir_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_test(NAME Benchmark.RunsItsDefaultScenario COMMAND weir_bench)

add_executable(weir_record_bench record_bench.cpp)
target_link_libraries(weir_record_bench PRIVATE weir::record weir_mock_provider)
target_compile_definitions(weir_record_bench PRIVATE WEIR_RECORDER="$<TARGET_FILE:weir_recorder>")
target_compile_options(weir_record_bench PRIVATE ${WEIR_CHECKS})
set_target_properties(weir_record_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(weir_record_bench weir_recorder)

add_test(NAME Benchmark.ItsToolJudgesPeersAndBudgets
         COMMAND ${WEIR_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/bench_test.py)
set_tests_properties(Benchmark.ItsToolJudgesPeersAndBudgets PROPERTIES
  ENVIRONMENT "WEIR_PROGRAM=$<TARGET_FILE:weir>")

add_test(NAME Benchmark.InstructionCountsKeepToTheirBudgets
         COMMAND ${WEIR_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/bench.py --weir $<TARGET_FILE:weir>
                 --rows instructions)
# The budgets are those of one compiler's optimised code. For any other, CTest lists it as not run.
set(build_kind
    "${CMAKE_BUILD_TYPE} ${CMAKE_SYSTEM_PROCESSOR} ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
if(WEIR_SANITIZE OR WEIR_COVERAGE OR NOT build_kind MATCHES "^Release x86_64 GNU 12[.]")
  set_tests_properties(Benchmark.InstructionCountsKeepToTheirBudgets PROPERTIES DISABLED ON)
endif()
