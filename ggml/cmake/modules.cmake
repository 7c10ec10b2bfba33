# Backends that are loaded at run time.

# The private helpers that a module may call, of which it gets copies. Code with state must stay out: a module reaches the
# errors, the log, the registry and the CPU through libggml's exports.
add_library(ggml-module-helpers STATIC "$<FILTER:$<TARGET_OBJECTS:ggml-objects>,INCLUDE,/src/(ops/|quant/|\
core/(context|graph|layout|tensor)\\.|backend/(buffer|host_access|host_memory)\\.)>")
set_target_properties(ggml-module-helpers PROPERTIES LINKER_LANGUAGE C)

# The folder's CMakeLists.txt returns early if it does not find its SDK.
macro(cria_optional_backend folder switch help)
  option(${switch} ${help} ON)
  if(${switch} AND EXISTS ${PROJECT_SOURCE_DIR}/src/${folder}/CMakeLists.txt)
    add_subdirectory(src/${folder})
  endif()
endmacro()

# Compiles SOURCES once, into ggml-<name>-objects, for two targets:
#   ggml-<name>           the module libggml-<name>.so, unless libggml is static
#   ggml-<name>-internal  the archive for tests, which pass REG() to ggml_backend_register; it defines GGML_HAS_<NAME>
# REG is a function without parameters that returns the registration, or NULL with the error set. It must not have the
# name of a public function.
function(cria_add_backend_module name)
  cmake_parse_arguments(ARG "" "REG" "SOURCES;LIBRARIES" ${ARGN})
  set(module ggml-${name})
  set(folders ${ggml_SOURCE_DIR}/include ${ggml_SOURCE_DIR}/src)
  string(TOUPPER ${name} capitals)

  add_library(${module}-objects OBJECT ${ARG_SOURCES})
  target_include_directories(${module}-objects PRIVATE ${folders})
  target_link_libraries(${module}-objects PRIVATE ${ARG_LIBRARIES})

  add_library(${module}-internal STATIC $<TARGET_OBJECTS:${module}-objects>)
  target_link_libraries(${module}-internal PUBLIC ggml-internal ${ARG_LIBRARIES})
  target_compile_definitions(${module}-internal INTERFACE GGML_HAS_${capitals})
  if(NOT BUILD_SHARED_LIBS)
    return()
  endif()

  add_library(${module} MODULE $<TARGET_OBJECTS:${module}-objects> ${ggml_SOURCE_DIR}/src/backend/module/entry.c)
  target_include_directories(${module} PRIVATE ${folders})
  target_compile_definitions(${module} PRIVATE MODULE_REG=${ARG_REG})
  # libggml comes first, so that only what it hides is taken from the helpers.
  target_link_libraries(${module} PRIVATE $<TARGET_LINKER_FILE:ggml> ggml-module-helpers ggml ${ARG_LIBRARIES} Threads::Threads m)
  target_link_options(${module} PRIVATE LINKER:--version-script=${ggml_SOURCE_DIR}/src/backend/module/exports.map)
  target_link_options(${module} PRIVATE LINKER:--no-as-needed)
  if(NOT CRIA_SANITIZE)
    target_link_options(${module} PRIVATE LINKER:--no-undefined)
  endif()
  install(TARGETS ${module} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()
