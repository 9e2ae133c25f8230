# The proofs do not depend on how the C++ is built, so they run in one build only.
if(WEIR_SANITIZE)
  return()
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS jobs.toml)
file(STRINGS jobs.toml jobs REGEX "^\\[\".*\"\\]$")
list(TRANSFORM jobs REPLACE "[][\"]" "")
foreach(job IN LISTS jobs)
  add_test(NAME Proof.${job} COMMAND ${PROJECT_SOURCE_DIR}/dev prove --rtl ${WEIR_RTL_DIR}
                                     --out ${PROJECT_BINARY_DIR}/proofs ${job})
  set_tests_properties(Proof.${job} PROPERTIES LABELS formal SKIP_RETURN_CODE 77 TIMEOUT 1200)
endforeach()

find_program(WEIR_PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH)
add_test(NAME Prover.ClaimsNoMoreThanAbcHasSaid
         COMMAND ${WEIR_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/prove_test.py)
set_tests_properties(Prover.ClaimsNoMoreThanAbcHasSaid PROPERTIES LABELS prover)
