# Builds the folder <name> into the program llama-<name>. Further arguments are libraries that it needs.
function(cria_add_tool name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  add_executable(llama-${name} ${sources})
  target_link_libraries(llama-${name} PRIVATE common llama ${ARGN})
  install(TARGETS llama-${name})
endfunction()

cria_add_tool(convert)
cria_add_tool(tokenize)
cria_add_tool(completion)
cria_add_tool(bench)
cria_add_tool(batched-bench)
cria_add_tool(quantize)
cria_add_tool(imatrix)
cria_add_tool(perplexity)
cria_add_tool(gguf)
cria_add_tool(gguf-split)
cria_add_tool(export-lora)

pkg_check_modules(LINE_EDITOR REQUIRED IMPORTED_TARGET libedit)
cria_add_tool(cli PkgConfig::LINE_EDITOR)

pkg_check_modules(HTTP_SERVER REQUIRED IMPORTED_TARGET libmicrohttpd)
find_package(Threads REQUIRED)
cria_add_tool(server PkgConfig::HTTP_SERVER Threads::Threads)

# Each file of the chat page becomes a list of bytes that page.c includes.
file(GLOB page_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/server server/page/*)
foreach(name ${page_files})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS server/${name})
  file(READ server/${name} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
  file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT ${bytes})
endforeach()
target_include_directories(llama-server PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
cria_add_tool(embedding)

add_subdirectory(examples)
