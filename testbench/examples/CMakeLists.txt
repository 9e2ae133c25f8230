# Every scenario and capture in this folder becomes a byte array in the program.
file(GLOB files CONFIGURE_DEPENDS *.toml *.pcap)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
set(arrays "")
set(entries "")
foreach(path ${files})
  cmake_path(GET path FILENAME file)
  string(MAKE_C_IDENTIFIER ${file} array)
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${hex})
  string(APPEND arrays "constexpr std::uint8_t ${array}[] = {${bytes}};\n")
  string(APPEND entries "    {\"${file}\", ${array}},\n")
endforeach()
configure_file(embedded.cpp.in embedded.cpp @ONLY)

weir_library(examples SOURCES examples.cpp ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp
             PUBLIC weir::wire)
