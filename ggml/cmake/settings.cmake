# Compiler settings and helpers for the whole tree. They live here so that ggml/ also builds alone.
include_guard(GLOBAL)
include(GNUInstallDirs)

option(CRIA_BUILD_TESTS "Build the test suite (needs cmocka)" OFF)
option(CRIA_WERROR "Treat compiler warnings as errors" OFF)
set(CRIA_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH "$ORIGIN;$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")

add_compile_definitions(_GNU_SOURCE)
# Only an explicit fused multiply-add may fuse: that keeps results equal across compilers and instruction sets.
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes -ffp-contract=off)
if(CRIA_WERROR)
  add_compile_options(-Werror)
endif()
if(CRIA_SANITIZE)
  add_compile_options(-fsanitize=${CRIA_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1 -UNDEBUG)
  add_link_options(-fsanitize=${CRIA_SANITIZE})
endif()

# Compiles the sources once into <name>-objects, and links them twice: into the shared library <name>, which exports
# only its public header, and into the archive <name>-internal, through which tests reach the rest.
function(cria_add_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;DEPENDS;LIBRARIES" ${ARGN})
  set(public_include $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

  add_library(${name}-objects OBJECT ${ARG_SOURCES})
  target_include_directories(${name}-objects PRIVATE include src)
  target_link_libraries(${name}-objects PRIVATE ${ARG_DEPENDS} ${ARG_LIBRARIES})

  add_library(${name} SHARED $<TARGET_OBJECTS:${name}-objects>)
  target_include_directories(${name} PUBLIC ${public_include} $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${name} PUBLIC ${ARG_DEPENDS} PRIVATE ${ARG_LIBRARIES})
  set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  install(TARGETS ${name})
  install(DIRECTORY include/ TYPE INCLUDE)

  list(TRANSFORM ARG_DEPENDS APPEND -internal)
  add_library(${name}-internal STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${name}-objects>)
  target_include_directories(${name}-internal PUBLIC include)
  target_link_libraries(${name}-internal PUBLIC ${ARG_DEPENDS} ${ARG_LIBRARIES})
endfunction()
