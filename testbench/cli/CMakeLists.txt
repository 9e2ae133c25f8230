weir_library(cli SOURCES commands.cpp completion.cpp live_programs.cpp mpi_ranks.cpp
                         progress_line.cpp stop_signal.cpp
             PUBLIC weir::fabric weir::regress weir::validate
             PRIVATE weir::device weir::examples weir::record weir::synth PkgConfig::mpi)

add_executable(weir main.cpp completion_grammar.cpp report_grammar.cpp sweep_grammar.cpp trial_grammar.cpp)
add_dependencies(weir weir_drop_ins weir_recorder)
target_link_libraries(weir PRIVATE weir::cli weir::compare weir::report weir::sizing weir::sweep
                                   weir::tools CLI11::CLI11 PkgConfig::systemc)
target_compile_definitions(weir PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
# A grammar runs once, and optimising CLI11 is slow.
target_compile_options(weir PRIVATE ${WEIR_CHECKS} -O0)
set_target_properties(weir PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
