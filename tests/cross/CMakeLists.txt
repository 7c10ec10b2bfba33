# The op suite and the stored hashes of logits, for a processor that qemu emulates. Only libc is needed for the target:
# cmocka.h stands in for cmocka, and most calls to other libraries stay unresolved: nothing here tokenizes or saves.
cmake_minimum_required(VERSION 3.21)
project(cria-cross LANGUAGES C)

set(root ${PROJECT_SOURCE_DIR}/../..)
include(${root}/ggml/cmake/settings.cmake)
set(GGML_CUDA OFF)
set(GGML_RPC OFF)
set(GGML_VULKAN OFF)
add_subdirectory(${root}/ggml ggml EXCLUDE_FROM_ALL)
add_link_options(-static)

add_library(support STATIC ../support/test.c ../support/random_blocks.c)
target_include_directories(support PUBLIC . ..)
target_compile_definitions(support PRIVATE TEST_DATA_DIR="")
target_link_libraries(support PUBLIC ggml-internal)

file(GLOB cases ../ggml/ops/reference/*.c)
add_executable(ops ../ggml/ops/test_reference.c ${cases})
target_include_directories(ops PRIVATE ${root}/ggml/src)

file(GLOB_RECURSE runtime ${root}/llama/src/*.c)
add_executable(hashes ../llama/context/test_logit_hashes.c ../support/decoding.c ../support/tiny_model.c
  libraries.c ${runtime})
target_include_directories(hashes PRIVATE ${root}/llama/include ${root}/llama/src)
target_compile_options(hashes PRIVATE -O1 -idirafter /usr/include)
target_link_options(hashes PRIVATE LINKER:--unresolved-symbols=ignore-all)

enable_testing()
foreach(test ops hashes)
  target_link_libraries(${test} PRIVATE support)
  add_test(NAME ${test} COMMAND ${test})
endforeach()
