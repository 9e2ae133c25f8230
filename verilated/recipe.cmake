# How the RTL becomes a library.

find_program(WEIR_VERILATOR verilator REQUIRED)
execute_process(COMMAND ${WEIR_VERILATOR} --getenv VERILATOR_ROOT OUTPUT_VARIABLE verilator_root
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

# One file, so that tools which read compile_commands.json can tell generated code by its folder.
file(CONFIGURE OUTPUT verilator_runtime.cpp CONTENT [[
#include "@CMAKE_CURRENT_SOURCE_DIR@/rtl_messages.hpp"
#define VL_PRINTF weir::record_rtl_message
#include "verilated.cpp"
#include "verilated_threads.cpp"
#include "verilated_fst_c.cpp"
]] @ONLY)
add_library(weir_verilator_runtime STATIC ${CMAKE_CURRENT_BINARY_DIR}/verilator_runtime.cpp
                                          rtl_messages.cpp)
target_include_directories(weir_verilator_runtime SYSTEM
                           PUBLIC ${verilator_root}/include ${verilator_root}/include/vltstd)
target_compile_definitions(weir_verilator_runtime PUBLIC VM_TRACE=1 VM_TRACE_FST=1 VM_COVERAGE=0)
target_link_libraries(weir_verilator_runtime PUBLIC ZLIB::ZLIB Threads::Threads)

# weir_verilate(TARGET TOP CLASS PARAMETER=VALUE...) adds module TOP to TARGET as the class CLASS.
function(weir_verilate target top class)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${class})
  list(TRANSFORM ARGN PREPEND -G OUTPUT_VARIABLE parameters)
  add_custom_command(
    OUTPUT ${folder}/hot.cpp ${folder}/cold.cpp ${folder}/rtl/${class}.h
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${folder}/rtl
    COMMAND ${WEIR_VERILATOR} --cc --top-module ${top} --prefix ${class} --Mdir ${folder}/rtl
            ${parameters} --assert --trace-fst --trace-structs --no-trace-params --timescale 1ps/1ps
            -O3 --x-assign fast --x-initial fast --expand-limit 4 --unroll-count 16 -fno-dfg
            ${here}/weir.vlt ${WEIR_RTL_FILES}
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -P ${here}/gather.cmake
    DEPENDS ${WEIR_RTL_FILES} ${here}/gather.cmake ${here}/weir.vlt
    COMMENT "Verilating ${class}")

  target_sources(${target} PRIVATE ${folder}/hot.cpp ${folder}/cold.cpp)
  target_include_directories(${target} SYSTEM PRIVATE ${folder}/rtl)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/include/verilated)
  target_link_libraries(${target} PRIVATE weir_verilator_runtime weir::wire)
  # Generated code is checked by lint and assertions. Sanitizing it would take most of the build.
  set(flags -g0 -w -fno-sanitize=all)
  set_source_files_properties(${folder}/hot.cpp PROPERTIES
                              COMPILE_OPTIONS "-O2;${flags};-include;${here}/fast_wide.hpp")
  set_source_files_properties(${folder}/cold.cpp PROPERTIES COMPILE_OPTIONS "-O0;${flags}")
endfunction()

# weir_model(NAME PARAMETER=VALUE...) makes the library weir_model_NAME, which holds the function
# weir::make_NAME(). The parameters are those of weir_core and weir_slice.
function(weir_model name)
  file(CONFIGURE OUTPUT make_${name}.cpp CONTENT [[
#include "V@name@_core.h"
#include "V@name@_slice.h"
#include "weir/verilated/sliced_model.hpp"
namespace weir {
std::unique_ptr<Model> make_@name@() {
  return std::make_unique<SlicedModel<V@name@_core, V@name@_slice>>();
}
}
]] @ONLY)
  add_library(weir_model_${name} STATIC ${CMAKE_CURRENT_BINARY_DIR}/make_${name}.cpp)
  weir_verilate(weir_model_${name} weir_core V${name}_core ${ARGN})
  weir_verilate(weir_model_${name} weir_slice V${name}_slice ${ARGN})
endfunction()
