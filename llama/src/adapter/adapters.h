/* The adapters that a context applies, and their share of its graphs. */
#pragma once

#include "blocks/builder.h"

struct scaled_lora {
    const struct llama_adapter_lora *lora;
    float scale;
};

struct adapters {
    struct scaled_lora *loras;
    size_t n_loras;
    float *directions; /* n_embd for each block, or NULL */
    int32_t first_block, last_block;
    uint64_t version; /* rises with every change */
};

void adapters_release(struct adapters *adapters);

/* The most tensors that they add to a graph, besides two for each block. */
size_t adapters_count_tensors(const struct adapters *adapters);

enum weight_use { USE_PRODUCT, USE_EXPERTS, USE_TABLE };

/* Adds to `result`, which came of `base`, `x` and `indices`, what the LoRA adapters make of the same. */
struct ggml_tensor *adapt(const struct builder *b, enum weight_use use, const struct ggml_tensor *base,
                          struct ggml_tensor *x, struct ggml_tensor *indices, struct ggml_tensor *result);

/* Finishes a block: returns the residual stream `x`, with the control vector added. */
struct ggml_tensor *block_output(const struct builder *b, int32_t block, struct ggml_tensor *x);
