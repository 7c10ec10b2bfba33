# Somebody else's project. It takes Cria from the git URL in CRIA_URL, or else from an installation.
cmake_minimum_required(VERSION 3.21)
project(outside LANGUAGES C CXX)

if(CRIA_URL)
  include(FetchContent)
  FetchContent_Declare(cria GIT_REPOSITORY ${CRIA_URL} GIT_TAG ${CRIA_COMMIT})
  FetchContent_MakeAvailable(cria)
elseif(ENGINE_ONLY)
  find_package(ggml 0.1 REQUIRED)
else()
  find_package(llama 0.1 REQUIRED)
endif()

set(CMAKE_CXX_STANDARD 11)
add_compile_options(-Wall -Wextra -Werror)

function(add_program name source library)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library})
endfunction()

add_program(engine engine.c ggml::ggml)
add_program(engine-static engine.c ggml::ggml-static)
if(NOT ENGINE_ONLY)
  add_program(runtime runtime.cpp llama)
  add_program(runtime-static runtime.cpp llama::llama-static)
endif()
