# The Debian package that `./dev package` makes.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "weir's maintainers" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "cycle-accurate RTL switch for AI fabrics, with its test bench")
set(CPACK_PACKAGE_DESCRIPTION [[
weir carries RDMA traffic patterns, verbs traces, captures and live verbs
programs through a synthesizable InfiniBand and RoCE switch, and checks that
they arrive on time and without loss.]])
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION electronics)

set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What no ELF header shows: the library that a drop-in opens, and the tools of a hardware build.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "librdmacm1, verilator, g++, cmake (>= 3.25), ninja-build, python3 (>= 3.11), zlib1g-dev, util-linux")
# For mpirun, and for find_package(weir).
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "openmpi-bin, pkg-config, libsystemc-dev, libfmt-dev, libpcap-dev, libdeflate-dev, libtomlplusplus-dev, nlohmann-json3-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, ccache, gtkwave, perftest")

include(CPack)
