cmake_minimum_required(VERSION 3.20)
project(cria VERSION 0.1.0 LANGUAGES C)

include(ggml/cmake/settings.cmake)
find_package(PkgConfig REQUIRED)

add_subdirectory(ggml)
add_subdirectory(llama)
add_subdirectory(common)
add_subdirectory(tools)

if(CRIA_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
