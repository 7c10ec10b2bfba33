/* Adding LoRA adapters to a model's matrices. */
#pragma once

#include "util/gguf_source.h"

struct adapter {
    struct ggml_context *tensors; /* to free, even after a failure */
    float scale, alpha;
};

/* Fails unless each of its pairs fits a matrix of the base. */
bool adapter_load(struct adapter *adapter, const char *path, float scale, const struct gguf_context *base);

/* Writes the pair for a matrix, and returns whether there is one. */
bool adapter_find(const struct adapter *adapter, const char *name, struct ggml_tensor **a, struct ggml_tensor **b);

struct merge {
    struct gguf_source base;
    struct adapter *adapters;
    size_t n_adapters;
    int32_t n_threads;
};

/* Changed matrices become F16, unless they are F32. The other tensors are copied. */
bool merge_write(struct merge *merge, const char *path);

/* Its pair is stored so that rows can be looked up: A has a row for each token, and B one for each column. */
#define TOKEN_EMBEDDING "token_embd.weight"
