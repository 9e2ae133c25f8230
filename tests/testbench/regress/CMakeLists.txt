weir_test(regress SOURCES regress_test.cpp LIBRARIES weir::tools weir_scratch_folder)
target_compile_definitions(regress_test PRIVATE WEIR_PROGRAM="$<TARGET_FILE:weir>"
                                                WEIR_RTL_TEST="$<TARGET_FILE:rtl_test>")
add_dependencies(regress_test weir rtl_test)
