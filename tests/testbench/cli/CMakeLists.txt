weir_test(cli SOURCES cli_test.cpp
          LIBRARIES weir::cli weir::examples weir_scratch_folder nlohmann_json::nlohmann_json)
target_compile_definitions(cli_test PRIVATE WEIR_PROGRAM="$<TARGET_FILE:weir>")
add_dependencies(cli_test weir)
