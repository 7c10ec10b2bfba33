set(uses ggml-vulkan-internal ggml-cuda-internal)
