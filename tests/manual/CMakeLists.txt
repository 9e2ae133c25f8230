# They try the manual and not the code, and a tutorial compiles a switch.
if(WEIR_SANITIZE OR WEIR_COVERAGE)
  return()
endif()

function(manual_test)
  cmake_parse_arguments(ARG "" "NAME;SCRIPT" "" ${ARGN})
  add_test(NAME ${ARG_NAME} COMMAND ${WEIR_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${ARG_SCRIPT})
  set_tests_properties(${ARG_NAME} PROPERTIES
    ENVIRONMENT "WEIR_PROGRAM=$<TARGET_FILE:weir>;WEIR_TEST_CACHE=${PROJECT_BINARY_DIR}/hardware"
    LABELS manual SKIP_RETURN_CODE 77 TIMEOUT 1200)
endfunction()

manual_test(NAME Manual.ItsCommandsRun SCRIPT commands_test.py)
manual_test(NAME Manual.ItsLinksAndPathsLeadSomewhere SCRIPT links_test.py)
manual_test(NAME Manual.ItsTablesListWhatWeirHas SCRIPT tables_test.py)
manual_test(NAME Manual.ItsTutorialsGiveTheFiguresThatTheyQuote SCRIPT tutorials_test.py)
manual_test(NAME Manual.ItsValidationPageIsCurrent SCRIPT validation_test.py)
manual_test(NAME Manual.NamesOnlyCommandsOptionsAndKeysThatExist SCRIPT words_test.py)
