find_package(CUDAToolkit 12.3 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cublas)
  message(STATUS "CUDA: not built, for want of its toolkit (12.3 or later, with nvcc and cuBLAS)")
  return()
endif()

# Either file sets `compile_kernels`, a command; `runtime`, the libraries to link; and `cublas`, the one to load.
if(CRIA_CUDA_SHIM)
  include(${ggml_SOURCE_DIR}/../tests/ggml/cuda/shim/shim.cmake)
else()
  include(nvcc.cmake)
endif()

# As a language of the project, CUDA would need enabling in every folder that links the kernels.
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cu)
foreach(kernel ${kernels})
  get_filename_component(name ${kernel} NAME)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  add_custom_command(OUTPUT ${object} DEPENDS ${kernel} DEPFILE ${object}.d VERBATIM
    COMMAND ${compile_kernels} -std=c++17 -I${ggml_SOURCE_DIR}/include -I${ggml_SOURCE_DIR}/src -MD -MF ${object}.d
            -o ${object} -c ${kernel})
  list(APPEND objects ${object})
endforeach()
add_library(ggml-cuda-kernels STATIC ${objects})
set_target_properties(ggml-cuda-kernels PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(ggml-cuda-kernels INTERFACE ${runtime} m)

file(GLOB sources CONFIGURE_DEPENDS *.c ../gpu/*.c)
cria_add_backend_module(cuda REG cuda_reg SOURCES ${sources} LIBRARIES ggml-cuda-kernels ${CMAKE_DL_LIBS})
target_include_directories(ggml-cuda-objects SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
set_source_files_properties(blas.c PROPERTIES COMPILE_DEFINITIONS CUBLAS_LIBRARY="${cublas}")

# cuBLAS is looked for where it was found, which the system's loader need not know.
if(cublas_folder)
  target_link_options(ggml-cuda-internal INTERFACE LINKER:-rpath,${cublas_folder})
endif()
if(cublas_folder AND TARGET ggml-cuda)
  set_property(TARGET ggml-cuda APPEND PROPERTY INSTALL_RPATH ${cublas_folder})
  set_target_properties(ggml-cuda PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
endif()
