# Every outside library, as an imported target.

# SystemC refuses to link against another language level than its own, and Debian's is C++17.
set(WEIR_SYSTEMC_CPLUSPLUS 201703L CACHE STRING "The C++ level that SystemC was built with")
include(${CMAKE_CURRENT_LIST_DIR}/libraries.cmake)

find_package(CLI11 REQUIRED)
pkg_check_modules(rdma REQUIRED IMPORTED_TARGET libibverbs librdmacm)
pkg_check_modules(mpi REQUIRED IMPORTED_TARGET ompi-c)
find_file(WEIR_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "Chart.js 3, which every report holds")
