cmake_minimum_required(VERSION 3.20)
project(ggml VERSION 0.1.0 LANGUAGES C)

include(cmake/settings.cmake)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*/*.c)
cria_add_library(ggml SOURCES ${sources} LIBRARIES Threads::Threads m)
target_compile_definitions(ggml-objects PRIVATE GGML_VERSION="${PROJECT_VERSION}")
