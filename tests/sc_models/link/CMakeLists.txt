weir_test(link SOURCES link_test.cpp LIBRARIES weir::link)
target_compile_definitions(link_test PRIVATE WEIR_PROOF_JOBS="${PROJECT_SOURCE_DIR}/tests/formal/jobs.toml")
