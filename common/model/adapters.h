/* The flags that name LoRA adapters and control vectors, and applying what they name. */
#pragma once

#include "flags/flags.h"
#include "llama.h"

enum { MAX_ADAPTERS = 64 };

struct adapter_options {
    struct flag_strings loras, scaled_loras, vectors, scaled_vectors;
    struct flag_numbers layer_range;
};

/* The adapters belong to the model. Zero-initialise it, and release it even after a failure. */
struct adapter_list {
    size_t count;
    char *paths[MAX_ADAPTERS];
    float scales[MAX_ADAPTERS];
    struct llama_adapter_lora *loras[MAX_ADAPTERS];
};

struct flag_group adapter_flags(struct adapter_options *options);

/* Fills in only the paths and scales. */
bool adapters_list_loras(const struct adapter_options *options, struct adapter_list *list);

/* Loads everything that the flags name, applies it to `ctx`, and lists the LoRA adapters in `loras`. */
bool adapters_apply(const struct adapter_options *options, struct llama_model *model, struct llama_context *ctx,
                    struct adapter_list *loras);
void adapter_list_release(struct adapter_list *list);
