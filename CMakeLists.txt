cmake_minimum_required(VERSION 3.25)
project(weir VERSION 0.1.0 LANGUAGES CXX)

option(WEIR_TESTS "Build the tests and the benchmark" ON)
option(WEIR_WERROR "Treat compiler warnings as errors" OFF)
option(WEIR_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(WEIR_COVERAGE "Count the RTL's lines, toggles and cover points" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(rtl)
add_subdirectory(sc_models)
add_subdirectory(verilated)
add_subdirectory(host)
add_subdirectory(testbench)

include(cmake/install.cmake)
include(cmake/package.cmake)

if(WEIR_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
