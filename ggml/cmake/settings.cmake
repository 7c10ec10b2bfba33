# Compiler settings for the whole tree. They live here so that ggml/ also builds alone.
include_guard(GLOBAL)
include(GNUInstallDirs)
include(${CMAKE_CURRENT_LIST_DIR}/library.cmake)

option(CRIA_BUILD_TESTS "Build the test suite (needs cmocka)" OFF)
option(CRIA_WERROR "Treat compiler warnings as errors" OFF)
set(CRIA_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

# Not cache entries, which would also change a project that embeds this one.
if(NOT DEFINED BUILD_SHARED_LIBS)
  set(BUILD_SHARED_LIBS ON)
endif()
if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
elseif(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2 -DNDEBUG)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH "$ORIGIN;$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")

add_compile_definitions(_GNU_SOURCE)
# Only an explicit fused multiply-add may fuse: that keeps results equal across compilers and instruction sets.
add_compile_options(-Wall -Wextra -Wshadow -Wvla -ffp-contract=off
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
if(CRIA_WERROR)
  add_compile_options(-Werror)
endif()
if(CRIA_SANITIZE)
  add_compile_options(-fsanitize=${CRIA_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1 -UNDEBUG)
  add_link_options(-fsanitize=${CRIA_SANITIZE})
endif()
