# Two modules that the loader has to refuse.
if(name STREQUAL "ggml-backend-registry")
  foreach(kind stale foreign)
    add_library(test-module-${kind} MODULE ${CMAKE_CURRENT_LIST_DIR}/refused_module.c)
    target_include_directories(test-module-${kind} PRIVATE ${ggml_SOURCE_DIR}/include ${ggml_SOURCE_DIR}/src)
    set_target_properties(test-module-${kind} PROPERTIES OUTPUT_NAME ggml-cuda
      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/modules/${kind})
  endforeach()
  target_compile_definitions(test-module-stale PRIVATE IS_STALE)
  add_library(test-modules INTERFACE)
  add_dependencies(test-modules test-module-stale test-module-foreign)
  target_compile_definitions(test-modules INTERFACE TEST_MODULE_DIR="${CMAKE_CURRENT_BINARY_DIR}/modules")
  set(needs test-modules)
endif()
