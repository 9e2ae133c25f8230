# A test bench of your own, on an installed weir. Copy this folder anywhere.
cmake_minimum_required(VERSION 3.25)
project(cable_bench LANGUAGES CXX)

find_package(weir 0.1 REQUIRED)

add_executable(cable_bench cable_bench.cpp)
target_link_libraries(cable_bench PRIVATE weir::fabric)
