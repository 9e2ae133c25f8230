# The RTL is built by whoever uses it. This only finds its files.
set(WEIR_RTL_DIR ${CMAKE_CURRENT_SOURCE_DIR} CACHE PATH "The folder of weir.f and the RTL that it lists")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${WEIR_RTL_DIR}/weir.f)
file(STRINGS ${WEIR_RTL_DIR}/weir.f files)
set(WEIR_RTL_FILES ${files} PARENT_SCOPE)
