pkg_check_modules(TEXT_LIBRARIES REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8 libutf8proc zlib)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
cria_add_library(llama DESCRIPTION "Cria's language-model runtime" SOURCES ${sources} DEPENDS ggml
  LIBRARIES PkgConfig::TEXT_LIBRARIES Threads::Threads m LINK_NAMES ${TEXT_LIBRARIES_LIBRARIES} pthread m)
