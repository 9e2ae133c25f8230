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

# weir_verilate(NAME PARAMETER=VALUE...) makes the library weir_model_NAME, which holds the class
# VNAME and the function weir::make_NAME().
function(weir_verilate name)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
  list(TRANSFORM ARGN PREPEND -G OUTPUT_VARIABLE parameters)
  add_custom_command(
    OUTPUT ${folder}/hot.cpp ${folder}/cold.cpp
    BYPRODUCTS ${folder}/rtl/V${name}.h
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${folder}/rtl
    COMMAND ${WEIR_VERILATOR} --cc --top-module weir_switch --prefix V${name} --Mdir ${folder}/rtl
            ${parameters} --assert --trace-fst --trace-structs --no-trace-params --timescale 1ps/1ps
            -O3 --x-assign fast --x-initial fast --expand-limit 4 --unroll-count 256
            ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/weir.vlt ${WEIR_RTL_FILES}
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/gather.cmake
    DEPENDS ${WEIR_RTL_FILES} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/gather.cmake
            ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/weir.vlt
    COMMENT "Verilating ${name}")
  file(CONFIGURE OUTPUT ${folder}/make.cpp CONTENT [[
#include "V@name@.h"
#include "weir/verilated/model_of.hpp"
namespace weir {
std::unique_ptr<Model> make_@name@() { return std::make_unique<ModelOf<V@name@>>(); }
}
]] @ONLY)

  add_library(weir_model_${name} STATIC ${folder}/hot.cpp ${folder}/cold.cpp ${folder}/make.cpp)
  target_include_directories(weir_model_${name} PRIVATE ${PROJECT_BINARY_DIR}/include/verilated)
  target_include_directories(weir_model_${name} SYSTEM PRIVATE ${folder}/rtl)
  target_link_libraries(weir_model_${name} PRIVATE weir_verilator_runtime weir::wire)
  # Generated code is checked by lint and assertions. Sanitizing it would take most of the build.
  set_source_files_properties(${folder}/hot.cpp PROPERTIES COMPILE_OPTIONS "-O2;-g0;-w;-fno-sanitize=all")
  set_source_files_properties(${folder}/cold.cpp PROPERTIES COMPILE_OPTIONS "-O0;-g0;-w;-fno-sanitize=all")
endfunction()
