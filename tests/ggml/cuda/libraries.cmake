set(needs ggml-cuda-internal cuda-shim)
