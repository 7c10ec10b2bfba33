pkg_check_modules(COMMON_LIBRARIES REQUIRED IMPORTED_TARGET GLOBAL jansson libcurl libcrypto libpcre2-8 libutf8proc)

# Takes only the headers of the two libraries: tools link the shared ones, and tests the internal archives.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(common STATIC ${sources})
target_include_directories(common PUBLIC . PRIVATE ../ggml/include ../llama/include)
target_link_libraries(common PUBLIC PkgConfig::COMMON_LIBRARIES m)
target_compile_definitions(common PUBLIC CRIA_VERSION="${PROJECT_VERSION}")
