include(${CMAKE_CURRENT_LIST_DIR}/ggml-targets.cmake)

# One library holds what projects may know under these names.
foreach(part ggml-base ggml-cpu all)
  if(NOT TARGET ggml::${part})
    add_library(ggml::${part} ALIAS ggml::ggml)
  endif()
endforeach()
