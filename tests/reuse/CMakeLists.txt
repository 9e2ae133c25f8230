# The example of docs/reuse.md.
add_executable(toy_bench checks.cpp main.cpp)
weir_verilate(toy_bench toy_bench Vtoy_bench SOURCES toy_switch.sv pin_monitor.sv toy_bench.sv QUICK)
target_link_libraries(toy_bench PRIVATE weir::checkers)
# The checkers call nothing in SystemC, whose library asks for an sc_main.
target_link_options(toy_bench PRIVATE LINKER:--defsym=sc_main=main)
set_source_files_properties(checks.cpp main.cpp PROPERTIES COMPILE_OPTIONS "${WEIR_CHECKS}")

# The exit status follows what the bench prints, so that one expression checks both.
function(toy_test name plusargs expected)
  add_test(NAME Reuse.${name} COMMAND sh -c "\"$0\" ${plusargs}; echo status $?" $<TARGET_FILE:toy_bench>)
  set_tests_properties(Reuse.${name} PROPERTIES PASS_REGULAR_EXPRESSION ${expected} LABELS reuse TIMEOUT 60)
endfunction()

toy_test(ARightDesignPasses "" "^40 frames left, 0 failures\nstatus 0")
toy_test(AChangedByteFailsTheScoreboard +corrupt "^scoreboard [^\n]* toy port 1[^\n]*changed.*status 1")
toy_test(APacketThatStaysInsideFailsTheEndOfTheRun "+stall +frames=2" "holds 2 packets.*end_of_run.*status 1")
toy_test(AnOverflowFailsTheAssertionOfOurFifo +stall "no_overflow.*status 1")

add_test(NAME Reuse.TheFileListsElaborate
         COMMAND ${WEIR_VERILATOR} --lint-only --timing --assert --top-module toy_top
                 -F ${WEIR_RTL_DIR}/weir.f -F ${CMAKE_CURRENT_SOURCE_DIR}/toy.f)
set_tests_properties(Reuse.TheFileListsElaborate PROPERTIES LABELS reuse)
