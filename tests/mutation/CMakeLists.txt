# The tests of the mutation tool. The mutation run itself is `./dev mutate`.
find_program(WEIR_PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH)

set(bench ${CMAKE_CURRENT_BINARY_DIR}/specimen_bench.sv)
add_custom_command(
  OUTPUT ${bench}
  COMMAND ${WEIR_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/specimen_bench.py ${bench}
  DEPENDS specimen.sv specimen_bench.py mutant.py schemata.py sites.py syntax.py)
add_executable(mutation_specimen specimen_main.cpp)
target_compile_options(mutation_specimen PRIVATE ${WEIR_CHECKS})
weir_verilate(mutation_specimen specimen_bench Vspecimen SOURCES ${bench} QUICK)

foreach(suite Sites Sampling Schemata Trials Reports CommandLine)
  add_test(NAME Mutation.${suite}
           COMMAND ${WEIR_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/mutation_test.py ${suite})
  set_tests_properties(Mutation.${suite} PROPERTIES LABELS mutation ENVIRONMENT
    "WEIR_SPECIMEN=$<TARGET_FILE:mutation_specimen>;WEIR_VERILATOR=${WEIR_VERILATOR}")
endforeach()
