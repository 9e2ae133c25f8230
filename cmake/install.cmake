# What `cmake --install` puts where. The program finds lib/weir from its own place in bin, so these
# folders are fixed and the prefix is free.

include(CMakePackageConfigHelpers)

install(TARGETS weir EXPORT weir DESTINATION bin)
install(TARGETS weir_recorder DESTINATION lib/weir)
get_target_property(drop_ins weir_drop_ins MANUALLY_ADDED_DEPENDENCIES)
if(drop_ins)
  set_target_properties(${drop_ins} PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${drop_ins} LIBRARY DESTINATION lib/weir)
endif()

set(completion ${PROJECT_BINARY_DIR}/completion.bash)
install(CODE "execute_process(COMMAND \"$<TARGET_FILE:weir>\" completion OUTPUT_FILE \"${completion}\"
                              COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${completion} DESTINATION share/bash-completion/completions RENAME weir)

install(FILES README.md LICENSE DESTINATION share/doc/weir)
install(DIRECTORY docs DESTINATION share/doc/weir)
install(DIRECTORY tests/install/bench DESTINATION share/weir)
install(FILES verilated/weir.gtkw DESTINATION share/weir)

set(rtl_folder share/weir/rtl)
foreach(file weir.f ${WEIR_RTL_FILES})
  cmake_path(GET file PARENT_PATH folder)
  install(FILES ${WEIR_RTL_DIR}/${file} DESTINATION ${rtl_folder}/${folder})
endforeach()

# Installs a library of ours with its headers, and all others of ours that it links to.
function(weir_export library)
  get_target_property(aliased ${library} ALIASED_TARGET)
  if(aliased)
    set(library ${aliased})
  endif()
  get_target_property(done ${library} EXPORT_NAME)
  if(done)
    return()
  endif()
  string(REGEX REPLACE "^weir_" "" name ${library})
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})
  # The include roots that keep the layers apart in the build become one.
  foreach(property INTERFACE_INCLUDE_DIRECTORIES INTERFACE_SYSTEM_INCLUDE_DIRECTORIES)
    get_property(folders TARGET ${library} PROPERTY ${property})
    list(TRANSFORM folders REPLACE ".+" "$<BUILD_INTERFACE:\\0>")
    set_property(TARGET ${library} PROPERTY ${property} ${folders})
  endforeach()
  install(TARGETS ${library} EXPORT weir ARCHIVE DESTINATION lib INCLUDES DESTINATION include)

  set(root ${PROJECT_BINARY_DIR}/include/${name}/weir)
  file(GLOB headers CONFIGURE_DEPENDS ${root}/${name}/*.hpp)
  file(GLOB generated ${root}/*.hpp)
  install(FILES ${headers} DESTINATION include/weir/${name})
  install(FILES ${generated} DESTINATION include/weir)

  get_property(links TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
  string(REGEX MATCHALL "weir(::|_)[A-Za-z0-9_]+" ours "${links}")
  foreach(each IN LISTS ours)
    weir_export(${each})
  endforeach()
endfunction()
weir_export(weir::fabric)

set(package_folder lib/cmake/weir)
install(EXPORT weir NAMESPACE weir:: FILE weir-targets.cmake DESTINATION ${package_folder})
configure_package_config_file(cmake/weir-config.cmake.in weir-config.cmake
                              INSTALL_DESTINATION ${package_folder} PATH_VARS rtl_folder)
write_basic_package_version_file(weir-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/libraries.cmake ${PROJECT_BINARY_DIR}/weir-config.cmake
              ${PROJECT_BINARY_DIR}/weir-config-version.cmake
        DESTINATION ${package_folder})
