# A package is not made of an instrumented build.
if(NOT WEIR_SANITIZE AND NOT WEIR_COVERAGE)
  add_test(NAME Install.ThePackageWorksWithoutTheCheckout
           COMMAND ${WEIR_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/install_test.py)
  set_tests_properties(Install.ThePackageWorksWithoutTheCheckout PROPERTIES
    ENVIRONMENT WEIR_BUILD=${PROJECT_BINARY_DIR} LABELS install TIMEOUT 1200)
endif()
