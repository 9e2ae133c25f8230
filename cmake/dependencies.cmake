# Every outside library, as an imported target.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(deflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(rdma REQUIRED IMPORTED_TARGET libibverbs librdmacm)
pkg_check_modules(mpi REQUIRED IMPORTED_TARGET ompi-c)
pkg_check_modules(pcap REQUIRED IMPORTED_TARGET libpcap)
pkg_check_modules(systemc REQUIRED IMPORTED_TARGET systemc)
find_file(WEIR_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "Chart.js 3, which every report holds")

# SystemC refuses to link against another language level than its own, and Debian's is C++17.
set(WEIR_SYSTEMC_CPLUSPLUS 201703L CACHE STRING "The C++ level that SystemC was built with")
target_compile_definitions(PkgConfig::systemc INTERFACE SC_CPLUSPLUS=${WEIR_SYSTEMC_CPLUSPLUS})
