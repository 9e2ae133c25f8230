add_library(weir_stub_module MODULE stub_module.cpp)

weir_test(verilated SOURCES hardware_test.cpp lazy_zero_test.cpp module_cache_test.cpp own_rtl_test.cpp
          LIBRARIES weir::fabric weir::tools)
add_dependencies(verilated_test weir_stub_module)
target_compile_definitions(verilated_test PRIVATE STUB_MODULE="$<TARGET_FILE:weir_stub_module>")

add_subdirectory(gating)
