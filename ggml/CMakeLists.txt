cmake_minimum_required(VERSION 3.21)
project(ggml VERSION 0.1.0 LANGUAGES C)

include(cmake/settings.cmake)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/backend/*.c src/backend/sched/*.c src/core/*.c src/cpu/*.c src/cpu/ops/*.c
  src/cpu/threads/*.c src/gguf/*.c src/ops/*.c src/quant/*.c src/train/*.c)
find_library(NUMA_LIBRARY numa)
find_path(NUMA_INCLUDE_DIR numaif.h)
if(NUMA_LIBRARY AND NUMA_INCLUDE_DIR)
  set(numa ${NUMA_LIBRARY})
  set(numa_name numa)
  set_source_files_properties(src/cpu/threads/numa.c PROPERTIES COMPILE_DEFINITIONS GGML_HAS_LIBNUMA)
endif()
cria_add_library(ggml DESCRIPTION "Cria's tensor engine" SOURCES ${sources}
  LIBRARIES Threads::Threads m ${CMAKE_DL_LIBS} ${numa} LINK_NAMES pthread m ${CMAKE_DL_LIBS} ${numa_name})
include(cmake/kernels.cmake)
target_compile_definitions(ggml-objects PRIVATE GGML_VERSION="${PROJECT_VERSION}")

include(cmake/modules.cmake)
cria_optional_backend(vulkan GGML_VULKAN "Build the Vulkan backend, if its SDK is found")
cria_optional_backend(cuda GGML_CUDA "Build the CUDA backend, if its SDK is found")
cria_optional_backend(remote GGML_RPC "Build the backend for other machines' devices")
