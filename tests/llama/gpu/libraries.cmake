set(uses ggml-vulkan-internal)
