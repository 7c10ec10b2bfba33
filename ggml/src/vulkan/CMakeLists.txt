find_package(Vulkan 1.3 QUIET)
if(NOT Vulkan_FOUND OR NOT Vulkan_GLSLC_EXECUTABLE)
  message(STATUS "Vulkan: not built, for want of its headers (1.3), loader or glslc")
  return()
endif()
set(glslc ${Vulkan_GLSLC_EXECUTABLE} --target-env=vulkan1.2 -Werror -I ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB shaders CONFIGURE_DEPENDS shaders/*.comp)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/probe.comp
  "#version 450\n#extension GL_KHR_cooperative_matrix : require\nvoid main() {}\n")
execute_process(COMMAND ${glslc} -o probe.out probe.comp WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  RESULT_VARIABLE lacks_matrices ERROR_QUIET)
file(STRINGS ${Vulkan_INCLUDE_DIR}/vulkan/vulkan_core.h knows_matrices REGEX "define VK_KHR_cooperative_matrix 1")
if(lacks_matrices OR NOT knows_matrices)
  message(STATUS "Vulkan: built without cooperative matrices, which need an SDK of version 1.3.261 or later")
  list(FILTER shaders EXCLUDE REGEX "/matrix_[a-z]+\\.comp$")
else()
  set(definitions VULKAN_HAS_MATRICES)
endif()

set(headers include/ggml/types.h include/ggml/op_kinds.h include/ggml/images.h include/ggml/paged.h src/ops/params.h
  src/gpu/arguments.h src/vulkan/constants.h)
list(TRANSFORM headers PREPEND ${ggml_SOURCE_DIR}/)
add_custom_command(OUTPUT declarations.glsl DEPENDS declarations.cmake ${headers} VERBATIM
  COMMAND ${CMAKE_COMMAND} "-DHEADERS=${headers}" -DOUTPUT=declarations.new -P ${CMAKE_CURRENT_SOURCE_DIR}/declarations.cmake
  COMMAND ${CMAKE_COMMAND} -E copy_if_different declarations.new declarations.glsl)

foreach(shader ${shaders})
  get_filename_component(name ${shader} NAME_WE)
  set(binary ${CMAKE_CURRENT_BINARY_DIR}/${name}.spv)
  add_custom_command(OUTPUT ${binary} DEPENDS ${shader} declarations.glsl DEPFILE ${binary}.d VERBATIM
    COMMAND ${glslc} -MD -MF ${binary}.d -o ${binary} ${shader})
  list(APPEND binaries ${binary})
endforeach()
set_source_files_properties(kernels.c PROPERTIES OBJECT_DEPENDS "${binaries}"
  COMPILE_DEFINITIONS SHADER_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/")

file(GLOB sources CONFIGURE_DEPENDS *.c ../gpu/*.c)
cria_add_backend_module(vulkan REG vulkan_reg SOURCES ${sources} LIBRARIES Vulkan::Vulkan)
target_compile_definitions(ggml-vulkan-objects PRIVATE ${definitions})
