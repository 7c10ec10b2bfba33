include(CMakeFindDependencyMacro)
find_dependency(ggml CONFIG PATHS ${CMAKE_CURRENT_LIST_DIR}/../ggml NO_DEFAULT_PATH)
include(${CMAKE_CURRENT_LIST_DIR}/llama-targets.cmake)

if(NOT TARGET llama)
  add_library(llama ALIAS llama::llama)
endif()
