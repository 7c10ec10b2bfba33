/* The pools that hold layers' keys and values, and the ways to move them. Which pages are in use is the page
 * map's business. */
#pragma once

#include "blocks/rope.h"
#include "runtime/residents.h"
#include "runtime/runner.h"

struct kv_layer {
    int32_t block; /* that writes it */
    struct ggml_tensor *keys, *values;
};

/* Which of a model's caches a store has. */
enum kv_choice { KV_ALL_LAYERS, KV_WINDOW_LAYERS, KV_OTHER_LAYERS };

struct kv_store {
    struct runner *runner;
    const struct rope *rope;
    enum kv_choice choice;
    struct ggml_context *ctx;
    int32_t n_layers;
    struct kv_layer *layers;
};

/* Set `runner`, `rope` and `choice` first. The pools are added to `residents`, which gives them their memory. Release
 * the store even after a failure. */
bool kv_store_init(struct kv_store *store, const struct llama_model *model, const struct llama_context_params *params,
                   int32_t n_pages, struct residents *residents);
void kv_store_release(struct kv_store *store);

/* The pools that this block writes, or NULL if they are not here. */
const struct kv_layer *kv_store_layer(const struct kv_store *store, int32_t block);

void kv_store_copy_page(struct kv_store *store, int32_t from, int32_t to);

/* The bytes of one token in all pools. */
size_t kv_store_token_size(const struct kv_store *store);

/* Up to a page's worth of tokens on their way between slots, or between slots and `bytes`. */
struct kv_transfer {
    int32_t count;
    int32_t from[GGML_PAGE_SLOTS], to[GGML_PAGE_SLOTS];
    llama_pos deltas[GGML_PAGE_SLOTS];
    void *bytes; /* for each layer, the tokens' keys and then their values, in the pools' types */
};

enum kv_transfer_kind {
    KV_COPY,   /* `from` to `to`; the two may overlap */
    KV_ROTATE, /* the keys at `from`, in place, by `deltas` */
    KV_EXPORT, /* `from` to `bytes` */
    KV_IMPORT, /* `bytes` to `to` */
};

bool kv_store_transfer(struct kv_store *store, enum kv_transfer_kind kind, const struct kv_transfer *transfer);
