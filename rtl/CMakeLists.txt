# The RTL is built by whoever uses it. This only lists its files.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS weir.f)
file(STRINGS weir.f files)
list(TRANSFORM files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(WEIR_RTL_FILES ${files} PARENT_SCOPE)
