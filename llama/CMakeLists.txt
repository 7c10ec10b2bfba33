pkg_check_modules(TEXT_LIBRARIES REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8 libutf8proc)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
cria_add_library(llama SOURCES ${sources} DEPENDS ggml LIBRARIES PkgConfig::TEXT_LIBRARIES Threads::Threads m)
