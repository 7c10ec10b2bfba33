# Builds and installs a library with its headers, CMake package and pkg-config file.
include(CMakePackageConfigHelpers)

# Hidden symbols of an archive could still clash with a program's, so its objects become one in which they are local.
function(cria_add_static_library name)
  set(joined ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  add_custom_command(OUTPUT ${joined} DEPENDS ${name}-internal VERBATIM
    COMMAND ${CMAKE_LINKER} -r -o ${joined} --whole-archive $<TARGET_FILE:${name}-internal>
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${joined})
  add_library(${name}-static STATIC ${joined})
  set_target_properties(${name}-static PROPERTIES LINKER_LANGUAGE C OUTPUT_NAME ${name}
    ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
endfunction()

function(cria_install_package name)
  set(folder ${CMAKE_INSTALL_LIBDIR}/cmake/${name})
  install(TARGETS ${name} ${name}-static EXPORT ${name})
  install(DIRECTORY include/ TYPE INCLUDE)
  install(EXPORT ${name} NAMESPACE ${name}:: FILE ${name}-targets.cmake DESTINATION ${folder})
  write_basic_package_version_file(${name}-config-version.cmake COMPATIBILITY SameMajorVersion)
  install(FILES cmake/${name}-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/${name}-config-version.cmake
    DESTINATION ${folder})
endfunction()

# The file finds its prefix from its own place, so an installation can move.
function(cria_install_pkg_config name description requires system_libraries)
  file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  list(TRANSFORM system_libraries PREPEND -l)
  list(JOIN system_libraries " " private_flags)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/library.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# Compiles SOURCES once, into <name>-objects, for three targets:
#   <name>           shared, or with BUILD_SHARED_LIBS=OFF the same as <name>-static
#   <name>-static    like the shared library, exports only the public headers
#   <name>-internal  the archive through which tests reach the rest
# DEPENDS is another such library. LIBRARIES are the system's, and LINK_NAMES spells them for an installed archive.
function(cria_add_library name)
  cmake_parse_arguments(ARG "" "DESCRIPTION;DEPENDS" "SOURCES;LIBRARIES;LINK_NAMES" ${ARGN})
  set(public_include $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  list(TRANSFORM ARG_DEPENDS APPEND -internal OUTPUT_VARIABLE internal_depends)
  list(TRANSFORM ARG_DEPENDS APPEND -static OUTPUT_VARIABLE static_depends)

  add_library(${name}-objects OBJECT ${ARG_SOURCES})
  target_include_directories(${name}-objects PRIVATE include src)
  target_link_libraries(${name}-objects PRIVATE ${ARG_DEPENDS} ${ARG_LIBRARIES})

  add_library(${name}-internal STATIC $<TARGET_OBJECTS:${name}-objects>)
  target_include_directories(${name}-internal PUBLIC include)
  target_link_libraries(${name}-internal PUBLIC ${internal_depends} ${ARG_LIBRARIES})

  cria_add_static_library(${name})
  target_include_directories(${name}-static INTERFACE ${public_include})
  target_link_libraries(${name}-static INTERFACE ${static_depends}
    "$<BUILD_INTERFACE:${ARG_LIBRARIES}>" "$<INSTALL_INTERFACE:${ARG_LINK_NAMES}>")

  if(BUILD_SHARED_LIBS)
    add_library(${name} SHARED $<TARGET_OBJECTS:${name}-objects>)
    target_include_directories(${name} PUBLIC ${public_include})
    target_link_libraries(${name} PUBLIC ${ARG_DEPENDS} PRIVATE ${ARG_LIBRARIES})
    set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  else()
    add_library(${name} INTERFACE)
    target_link_libraries(${name} INTERFACE ${name}-static)
  endif()
  add_library(${name}::${name} ALIAS ${name})
  add_library(${name}::${name}-static ALIAS ${name}-static)

  cria_install_package(${name})
  cria_install_pkg_config(${name} "${ARG_DESCRIPTION}" "${ARG_DEPENDS}" "${ARG_LINK_NAMES}")
endfunction()

# Adds an object library that has compiler flags of its own.
function(cria_library_add_objects name objects)
  target_sources(${name}-internal PRIVATE $<TARGET_OBJECTS:${objects}>)
  if(BUILD_SHARED_LIBS)
    target_sources(${name} PRIVATE $<TARGET_OBJECTS:${objects}>)
  endif()
endfunction()
