# Gathers Verilator's output, whose file names are not known in advance, into two files: the code
# that runs every cycle, and the start-up and waveform code, which is not worth optimising. A gated
# model needs Verilator's own cycle for reset alone.
file(GLOB sources RELATIVE ${FOLDER} ${FOLDER}/rtl/*.cpp)
file(GLOB gated RELATIVE ${FOLDER} ${FOLDER}/rtl/*_gated.cpp)
set(hot "")
set(cold "#include \"weir/verilated/lazy_zero.hpp\"\n")
foreach(source ${sources})
  if(QUICK OR source MATCHES "Slow|Syms|Trace" OR (gated AND NOT source STREQUAL gated))
    string(APPEND cold "#include \"${source}\"\n")
  else()
    string(APPEND hot "#include \"${source}\"\n")
  endif()
endforeach()
file(WRITE ${FOLDER}/hot.cpp "${hot}")
file(WRITE ${FOLDER}/cold.cpp "${cold}")

# Verilator clears a RAM word by word. This is for those of 1000 words or more.
file(GLOB files ${FOLDER}/rtl/*DepSet*Slow.cpp)
foreach(file ${files})
  file(READ ${file} code)
  string(REGEX REPLACE
         "for \\(int __Vi0 = 0; __Vi0 < [0-9][0-9][0-9][0-9]+; \\+\\+__Vi0\\) {\n *(VL_ZERO_RESET_W\\([0-9]+, )?(vlSelf->[A-Za-z0-9_]+)\\[__Vi0\\](\\)| = 0);\n *}"
         "weir::zero_lazily(&\\2, sizeof(\\2));" code "${code}")
  file(WRITE ${file} "${code}")
endforeach()

# Verilator 5.006 counts with locked instructions, even for one thread.
if(COVERAGE)
  file(GLOB files ${FOLDER}/rtl/*.cpp ${FOLDER}/rtl/*.h)
  foreach(file ${files})
    file(READ ${file} code)
    string(REPLACE "std::atomic<uint32_t>" "uint32_t" code "${code}")
    string(REPLACE ".fetch_add(1, std::memory_order_relaxed)" "++" code "${code}")
    file(WRITE ${file} "${code}")
  endforeach()
endif()
