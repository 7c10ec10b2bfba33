/* A loaded LoRA adapter. */
#pragma once

#include "model/metadata.h"
#include "model/weights.h"

/* Adds scale * up(down(x)) to a product with `base`. For a table, `down` is a table too. */
struct lora_pair {
    const struct ggml_tensor *base;
    struct ggml_tensor *down, *up;
    float scale;
    bool is_table;
};

struct llama_adapter_lora {
    struct llama_model *model;
    struct llama_adapter_lora *next; /* of the same model */
    struct metadata metadata;
    struct weights weights;
    struct lora_pair *pairs;
    size_t n_pairs, capacity;
};

/* NULL if the adapter leaves `base` alone. */
const struct lora_pair *lora_find(const struct llama_adapter_lora *lora, const struct ggml_tensor *base);
