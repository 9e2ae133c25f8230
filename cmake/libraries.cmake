# The outside libraries that weir's own link to, as imported targets. An installed weir's CMake
# package includes this file too.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(deflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(pcap REQUIRED IMPORTED_TARGET libpcap)
pkg_check_modules(systemc REQUIRED IMPORTED_TARGET systemc)
target_compile_definitions(PkgConfig::systemc INTERFACE SC_CPLUSPLUS=${WEIR_SYSTEMC_CPLUSPLUS})
