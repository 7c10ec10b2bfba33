set(CRIA_TEST_DATA ${PROJECT_SOURCE_DIR}/../shared/data CACHE PATH "Public test files; tests that need them skip without")
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test-support STATIC ${support_sources})
target_include_directories(test-support PUBLIC . PRIVATE ../ggml/src)
target_link_libraries(test-support PUBLIC common llama-internal PkgConfig::CMOCKA)
target_compile_definitions(test-support PUBLIC TEST_DATA_DIR="${CRIA_TEST_DATA}"
  TEST_FIXTURE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/fixtures" TEST_TOOL_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

function(existing_targets result)
  set(found "")
  foreach(target ${ARGN})
    if(TARGET ${target})
      list(APPEND found ${target})
    endif()
  endforeach()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

# Each <layer>/<folder>/test_<topic>.c is a program and a test, named <layer>-<folder>-<topic>. It sees its own
# layer's private headers. Sources in <layer>/<folder>/<topic>/ are part of it.
# A folder's libraries.cmake may set `needs` to targets without which its tests are left out, and `uses` to targets that
# they link if those exist. It also sees the test's `name`.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
foreach(source ${test_sources})
  string(REGEX MATCH "^[a-z]+" layer ${source})
  string(REGEX REPLACE "test_|\\.c$" "" name ${source})
  file(GLOB parts CONFIGURE_DEPENDS ${name}/*.c)
  string(REPLACE "/" "-" name ${name})
  get_filename_component(folder ${source} DIRECTORY)
  set(needs "")
  set(uses "")
  include(${folder}/libraries.cmake OPTIONAL)
  existing_targets(found ${needs})
  if(NOT "${found}" STREQUAL "${needs}")
    continue()
  endif()
  existing_targets(libraries ${needs} ${uses})
  add_executable(${name} ${source} ${parts})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/${layer}/src)
  target_link_libraries(${name} PRIVATE ${libraries} test-support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()

foreach(library ggml llama)
  add_test(NAME package-exports-${library} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/exports.sh
    $<TARGET_FILE:${library}-static> ${PROJECT_SOURCE_DIR}/${library}/include ${PROJECT_SOURCE_DIR}/ggml/include)
endforeach()

if(BUILD_SHARED_LIBS)
  add_test(NAME package-interface COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/interface.sh ${PROJECT_BINARY_DIR})
endif()

# Scripts build these programs. As a target they are known to clang-tidy.
file(GLOB script_sources ../bench/*.c cross/*.c fuzz/fuzzer.c package/outside/*.c reference/*.c)
add_library(script-programs OBJECT EXCLUDE_FROM_ALL ${script_sources})
target_link_libraries(script-programs PRIVATE llama common test-support)
if(TARGET ggml-cuda-objects)
  target_sources(script-programs PRIVATE ../bench/cuda/limits.c)
  target_include_directories(script-programs SYSTEM PRIVATE $<TARGET_PROPERTY:ggml-cuda-objects,INCLUDE_DIRECTORIES>)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  target_compile_options(script-programs PRIVATE -march=armv8.2-a+dotprod)
else()
  target_compile_options(script-programs PRIVATE -mavx2)
endif()
