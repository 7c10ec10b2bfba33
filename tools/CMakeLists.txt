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

pkg_check_modules(LINE_EDITOR REQUIRED IMPORTED_TARGET libedit)
cria_add_tool(cli PkgConfig::LINE_EDITOR)
