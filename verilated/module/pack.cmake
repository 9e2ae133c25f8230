# Writes module_sources.cpp, which holds every file that a module is built from, and their hash.
cmake_minimum_required(VERSION 3.25)

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH verilated)
cmake_path(GET verilated PARENT_PATH root)
set(entries "")

function(pack path name)
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  set(entries "${entries}  {\"${name}\", \"${bytes}\"s},\n" PARENT_SCOPE)
endfunction()

pack(${verilated}/module/project.cmake CMakeLists.txt)
pack(${root}/cmake/toolchain.cmake toolchain.cmake)
pack(${root}/rtl/CMakeLists.txt rtl/CMakeLists.txt)

# A user's file list may reach out of its folder, and the copy must not.
file(STRINGS ${RTL}/weir.f files)
file(WRITE module_rtl.f "")
foreach(file IN LISTS files)
  string(REPLACE "../" "up/" name ${file})
  pack(${RTL}/${file} rtl/${name})
  file(APPEND module_rtl.f "${name}\n")
endforeach()
pack(module_rtl.f rtl/weir.f)

# Only the headers that these include, so that a change to another leaves the cache valid.
file(GLOB gating RELATIVE ${verilated} ${verilated}/gating/*.*)
set(waiting coverage.cpp fast_wide.hpp gather.cmake lazy_zero.hpp module/entry.cpp recipe.cmake rtl_messages.cpp
            sliced_model.hpp weir.vlt ${gating})
list(TRANSFORM waiting PREPEND verilated/)
set(done "")
while(waiting)
  list(POP_FRONT waiting name)
  list(APPEND done ${name})
  string(REGEX REPLACE "^wire/" sc_models/wire/ path ${name})
  pack(${root}/${path} weir/${name})
  file(STRINGS ${root}/${path} includes REGEX "^#include \"weir/(verilated|wire)/")
  list(TRANSFORM includes REPLACE "^#include \"weir/([^\"]+).*" "\\1")
  list(APPEND waiting ${includes})
  list(REMOVE_ITEM waiting ${done})
endwhile()

execute_process(COMMAND ${VERILATOR} --version OUTPUT_VARIABLE verilator_version
                COMMAND_ERROR_IS_FATAL ANY)
string(SHA256 hash "${PROCESSOR} ${COMPILER} ${COMPILER_VERSION} ${verilator_version} ${entries}")
string(SUBSTRING ${hash} 0 16 hash)

file(WRITE module_sources.cpp "#include \"weir/verilated/module_build.hpp\"
namespace weir {
ModuleSources module_sources() {
  using namespace std::string_literals;
  return {{
${entries}  }, \"${hash}\", \"${VERILATOR}\", \"${COMPILER}\"};
}
}
")
