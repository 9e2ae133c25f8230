weir_test(system
          SOURCES answers_test.cpp captures_test.cpp faults_test.cpp hosts_test.cpp
                  skipping_test.cpp storm_test.cpp trouble_test.cpp
          LIBRARIES weir::fabric nlohmann_json::nlohmann_json)
weir_test(congested_fabric SOURCES congestion_test.cpp LIBRARIES weir::fabric)
weir_test(nodes SOURCES nodes_test.cpp LIBRARIES weir::fabric weir_scratch_folder)
weir_test(fabrics SOURCES fabrics_test.cpp spraying_test.cpp
          LIBRARIES weir::fabric weir_scratch_folder)

# Debian's scapy belongs to Debian's Python, which need not be the first on PATH.
find_program(WEIR_PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH)
add_test(NAME Judges.TsharkAndScapyAgreeWithOurPackets
         COMMAND ${WEIR_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/judges_test.py)
add_test(NAME Judges.TsharkAndScapyAgreeWithOurTunnels
         COMMAND ${WEIR_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/vxlan_test.py)
set_tests_properties(Judges.TsharkAndScapyAgreeWithOurPackets
                     Judges.TsharkAndScapyAgreeWithOurTunnels
                     PROPERTIES ENVIRONMENT WEIR_PROGRAM=$<TARGET_FILE:weir> LABELS system)

weir_test(traces SOURCES traces_test.cpp LIBRARIES weir_exec_harness fmt::fmt)

weir_test(peer_files SOURCES peers_test.cpp
          LIBRARIES weir::fabric weir_scratch_folder nlohmann_json::nlohmann_json)

weir_test(collective_runs SOURCES collectives_test.cpp LIBRARIES weir::fabric)

weir_test(load SOURCES load_test.cpp
          LIBRARIES weir::fabric weir_scratch_folder nlohmann_json::nlohmann_json)

weir_test(ranks SOURCES ranks_test.cpp
          LIBRARIES weir_scratch_folder fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(ranks_test PRIVATE WEIR_PROGRAM="$<TARGET_FILE:weir>")
add_dependencies(ranks_test weir)

add_test(NAME NothingLost.StoppedRunsAndFullDisks
         COMMAND ${WEIR_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/nothing_lost_test.py)
set_tests_properties(NothingLost.StoppedRunsAndFullDisks PROPERTIES
                     ENVIRONMENT WEIR_PROGRAM=$<TARGET_FILE:weir> LABELS system TIMEOUT 600)

add_test(NAME Pitfalls.TiesClassesAndBareNumbers
         COMMAND ${WEIR_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/pitfalls_test.py)
set_tests_properties(Pitfalls.TiesClassesAndBareNumbers PROPERTIES
                     ENVIRONMENT WEIR_PROGRAM=$<TARGET_FILE:weir> LABELS system TIMEOUT 600)
