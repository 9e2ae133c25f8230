add_test(NAME Compatibility.FilesOfVersion1AreStillRead
         COMMAND ${WEIR_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/compatibility_test.py)
set_tests_properties(Compatibility.FilesOfVersion1AreStillRead PROPERTIES
                     ENVIRONMENT WEIR_PROGRAM=$<TARGET_FILE:weir> LABELS compatibility TIMEOUT 600)
