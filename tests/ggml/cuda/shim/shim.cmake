# Included by the backend's folder in place of nvcc.cmake: the C compiler takes the kernels for C++, and one library stands
# in for the runtime and for cuBLAS. Only the kernels are worth a sanitizer's time.
file(GLOB shim_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(cuda-shim SHARED ${shim_sources})
set_target_properties(cuda-shim PROPERTIES C_VISIBILITY_PRESET default)
target_include_directories(cuda-shim PRIVATE ${ggml_SOURCE_DIR}/src)
target_include_directories(cuda-shim SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(cuda-shim PRIVATE -O2 -fno-sanitize=all)
target_link_libraries(cuda-shim PRIVATE Threads::Threads)

set(compile_kernels ${CMAKE_C_COMPILER} -x c++ -include ${CMAKE_CURRENT_LIST_DIR}/language.cuh -O1 -fPIC
  -fvisibility=hidden -fno-exceptions -fno-strict-aliasing -ffp-contract=off -Wall -Wno-unknown-pragmas)
if(CRIA_SANITIZE MATCHES "address")
  # A device faults on a misaligned access. Inline checks would take several times as long to compile.
  list(APPEND compile_kernels -g1 -fsanitize=address,alignment -fno-sanitize-recover=all
    -fno-sanitize-address-use-after-scope --param=asan-instrumentation-with-call-threshold=0)
endif()
set(runtime cuda-shim)
set(cublas $<TARGET_FILE:cuda-shim>)
