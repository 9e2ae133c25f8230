# How the RTL becomes a library, for the presets and for the modules of module/project.cmake.

find_program(WEIR_VERILATOR verilator REQUIRED)
find_program(WEIR_PYTHON python3 HINTS /usr/bin REQUIRED)
execute_process(COMMAND ${WEIR_VERILATOR} --getenv VERILATOR_ROOT OUTPUT_VARIABLE verilator_root
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

file(CONFIGURE OUTPUT verilator_runtime.cpp CONTENT [[
#include "rtl_messages.hpp"
#define VL_PRINTF weir::record_rtl_message
#include "verilated.cpp"
#include "verilated_threads.cpp"
#include "verilated_fst_c.cpp"
#if VM_COVERAGE
#include "verilated_cov.cpp"
#endif
]] @ONLY)
add_library(weir_verilator_runtime STATIC ${CMAKE_CURRENT_BINARY_DIR}/verilator_runtime.cpp
            ${CMAKE_CURRENT_LIST_DIR}/coverage.cpp ${CMAKE_CURRENT_LIST_DIR}/rtl_messages.cpp)
target_include_directories(weir_verilator_runtime PRIVATE ${CMAKE_CURRENT_LIST_DIR})
target_include_directories(weir_verilator_runtime SYSTEM
                           PUBLIC ${verilator_root}/include ${verilator_root}/include/vltstd)
target_compile_definitions(weir_verilator_runtime PUBLIC VM_TRACE=1 VM_TRACE_FST=1
                                                         VM_COVERAGE=$<BOOL:${WEIR_COVERAGE}>)
set_target_properties(weir_verilator_runtime PROPERTIES UNITY_BUILD OFF)
target_link_libraries(weir_verilator_runtime PUBLIC ZLIB::ZLIB Threads::Threads)

# weir_verilate(TARGET TOP CLASS [PARAMETERS name=value...] [SOURCES file...] [QUICK]
#               [GATED [ANSWERS_EARLY]])
#
# Adds module TOP to TARGET as the class CLASS. SOURCES are SystemVerilog beyond the file list. QUICK
# is for small benches: it compiles fast and runs slowly. GATED adds the class CLASS_gated, as
# gating/gate.py describes.
function(weir_verilate target top class)
  cmake_parse_arguments(ARG "QUICK;GATED;ANSWERS_EARLY" "" "PARAMETERS;SOURCES" ${ARGN})
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${class})
  list(TRANSFORM ARG_PARAMETERS PREPEND -G)

  # File names end up in assertion messages, so they are given relative to the RTL's folder.
  set(files ${WEIR_RTL_FILES})
  if(WEIR_COVERAGE)
    file(GLOB covers CONFIGURE_DEPENDS ${here}/../tests/rtl/cover/*.sv)
    list(APPEND ARG_SOURCES ${covers})
  endif()
  foreach(source ${here}/weir.vlt ${ARG_SOURCES})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${WEIR_RTL_DIR})
    list(APPEND files ${source})
  endforeach()
  list(TRANSFORM files PREPEND ${WEIR_RTL_DIR}/ OUTPUT_VARIABLE paths)

  set(optimise -O2)
  if(WEIR_COVERAGE)
    # Toggles of data, time and the settings would be two thirds of all the points. Splitting a
    # block can part a counter from the function call that its branch tests.
    set(coverage --coverage --coverage-max-width 32 -fno-split)
    set(optimise -O1)
  endif()

  # The core has a copy of its logic for each port, and g++'s time grows much faster than a function
  # does: in one piece, 64 ports take over 15 times as long. The loops over the lanes stay loops.
  set(shape --unroll-count 16)
  if(top MATCHES "_core$" AND ARG_PARAMETERS MATCHES "Ports=([0-9]+)" AND CMAKE_MATCH_1 GREATER 16)
    set(shape --unroll-count 8 --output-split-cfuncs 300)
  endif()

  set(headers ${folder}/rtl/${class}.h)
  if(ARG_GATED)
    file(GLOB gating ${here}/gating/*.py ${here}/gating/hints.toml)
    set(gate COMMAND ${WEIR_PYTHON} -B ${here}/gating/gate.py ${folder}/rtl ${class}
                     $<$<BOOL:${ARG_ANSWERS_EARLY}>:--answers-early>)
    list(APPEND headers ${folder}/rtl/${class}_gated.h)
  endif()

  add_custom_command(
    OUTPUT ${folder}/hot.cpp ${folder}/cold.cpp ${headers}
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${folder}/rtl
    COMMAND ${WEIR_VERILATOR} --cc --top-module ${top} --prefix ${class} --Mdir ${folder}/rtl
            ${ARG_PARAMETERS} --assert --trace-fst --trace-structs --no-trace-params
            --timescale 1ps/1ps -O3 --x-assign fast --x-initial fast --expand-limit 4
            ${shape} -fno-dfg ${coverage} ${WEIR_VERILATOR_OPTIONS} ${files}
    ${gate}
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -DQUICK=${ARG_QUICK} -DCOVERAGE=${WEIR_COVERAGE}
            -P ${here}/gather.cmake
    DEPENDS ${paths} ${here}/gather.cmake ${gating}
    WORKING_DIRECTORY ${WEIR_RTL_DIR}
    COMMENT "Verilating ${class}"
    COMMAND_EXPAND_LISTS VERBATIM)

  target_sources(${target} PRIVATE ${folder}/hot.cpp ${folder}/cold.cpp)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  target_include_directories(${target} SYSTEM PUBLIC ${folder}/rtl)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/include/verilated)
  target_link_libraries(${target} PUBLIC weir_verilator_runtime PRIVATE weir::wire)
  if(NOT ARG_QUICK)
    set_source_files_properties(${folder}/hot.cpp PROPERTIES
                                COMPILE_OPTIONS "${optimise};-w;-include;${here}/fast_wide.hpp")
  endif()
  set_source_files_properties(${folder}/cold.cpp PROPERTIES COMPILE_OPTIONS "-O0;-w")
endfunction()

# weir_model(NAME PARAMETER=VALUE...) makes the library weir_model_NAME, which holds the function
# weir::make_NAME(). The parameters are those of weir_core and weir_slice.
function(weir_model name)
  # The reduction engine depends on few parameters, so models share its parts.
  set(width 512)
  if(ARGN MATCHES "Width=([0-9]+)")
    set(width ${CMAKE_MATCH_1})
  endif()
  string(REGEX MATCH "Ports=([0-9]+)" ports "${ARGN}")
  set(reduce_port reduce_port${width})
  set(reduce_core reduce_core${CMAKE_MATCH_1}x${width})
  set(reduce_core_parameters ${ports})
  foreach(part reduce_port reduce_core)
    if(NOT TARGET weir_model_${${part}})
      add_library(weir_model_${${part}} STATIC)
      weir_verilate(weir_model_${${part}} weir_${part} V${${part}}
                    PARAMETERS Width=${width} ${${part}_parameters} GATED)
    endif()
  endforeach()

  file(CONFIGURE OUTPUT make_${name}.cpp CONTENT [[
#include "V@name@_core_gated.h"
#include "V@reduce_core@_gated.h"
#include "V@name@_slice_gated.h"
#include "V@reduce_port@_gated.h"
#include "weir/verilated/sliced_model.hpp"
namespace weir {
std::unique_ptr<Model> make_@name@() {
  return std::make_unique<SlicedModel<V@name@_core_gated, V@name@_slice_gated,
                                      V@reduce_core@_gated, V@reduce_port@_gated>>();
}
}
]] @ONLY)
  add_library(weir_model_${name} STATIC ${CMAKE_CURRENT_BINARY_DIR}/make_${name}.cpp)
  weir_verilate(weir_model_${name} weir_core V${name}_core PARAMETERS ${ARGN} GATED ANSWERS_EARLY)
  weir_verilate(weir_model_${name} weir_slice V${name}_slice PARAMETERS ${ARGN} GATED)
  target_link_libraries(weir_model_${name} PRIVATE weir_model_${reduce_port} weir_model_${reduce_core})
endfunction()

# The same for a switch as the program uses it, with 1 MiB a port. Further parameters may follow.
function(weir_switch_model name ports width sets)
  math(EXPR cells "(8 << 20) / ${width}")
  weir_model(${name} Ports=${ports} Width=${width} Cells=${cells} Sets=${sets} ${ARGN})
endfunction()
