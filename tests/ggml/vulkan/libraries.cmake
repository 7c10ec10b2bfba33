set(needs ggml-vulkan-internal)
add_test(NAME ggml-ops-reference-vulkan COMMAND ggml-ops-reference Vulkan)
set_tests_properties(ggml-ops-reference-vulkan PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
