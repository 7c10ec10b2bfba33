#include "memory/kv_store.h"

#include <stdlib.h>

#include "model/model.h"

enum { PAGE_DIM = 3 };

enum { TRANSFER_TENSORS_PER_LAYER = 4, TRANSFER_INPUTS = 4 };

static bool check_type(enum ggml_type type, int32_t head_size, const char *role) {
    if (type != GGML_TYPE_F16 && type != GGML_TYPE_F32 && type != GGML_TYPE_Q8_0 && type != GGML_TYPE_Q4_0) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "%s can be cached as f16, f32, q8_0 or q4_0, but not as %s", role,
                              ggml_type_name(type));
    }
    if (head_size % ggml_blck_size(type) != 0) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED,
                              "%s cannot be cached as %s: a head's %d values are not whole blocks", role,
                              ggml_type_name(type), head_size);
    }
    return true;
}

static int32_t count_pools(const struct kv_store *store) { return 2 * store->n_layers; }

static enum ggml_pool_role role_of(int32_t pool) { return pool % 2 == 0 ? GGML_POOL_KEYS : GGML_POOL_VALUES; }

static struct ggml_tensor *pool_at(const struct kv_store *store, int32_t pool) {
    const struct kv_layer *layer = &store->layers[pool / 2];
    return role_of(pool) == GGML_POOL_KEYS ? layer->keys : layer->values;
}

static size_t page_size(const struct ggml_tensor *pool) { return pool->nb[PAGE_DIM]; }

bool kv_store_init(struct kv_store *store, const struct llama_model *model, const struct llama_context_params *params,
                   int32_t n_pages, struct residents *residents) {
    const enum ggml_type type_k = params->type_k, type_v = params->type_v;
    const struct shape *shape = &model->shape;
    if (shape->n_caches == 0) return true;
    store->layers = ggml_heap_alloc(shape->n_caches, sizeof *store->layers);
    store->ctx = ggml_init(
        (struct ggml_init_params){.mem_size = 2 * ggml_tensor_overhead() * shape->n_caches, .no_alloc = true});
    if (!store->layers || !store->ctx) return false;

    for (int32_t i = 0; i < shape->n_blocks; i++) {
        const struct block_shape *block = &shape->blocks[i];
        if (block->cache_owner != i || store->choice == (block->caches_window ? KV_OTHER_LAYERS : KV_WINDOW_LAYERS))
            continue;
        if (!check_type(type_k, block->key_size, "keys") || !check_type(type_v, block->value_size, "values"))
            return false;
        struct kv_layer *layer = &store->layers[store->n_layers++];
        const int32_t n_heads = block->n_head_kv;
        layer->block = i;
        layer->keys = ggml_new_tensor_4d(store->ctx, type_k, block->key_size, GGML_PAGE_SLOTS, n_heads, n_pages);
        layer->values = ggml_new_tensor_4d(store->ctx, type_v, block->value_size, GGML_PAGE_SLOTS, n_heads, n_pages);
        ggml_format_name(layer->keys, "cache_k_l%d", i);
        ggml_format_name(layer->values, "cache_v_l%d", i);
        ggml_backend_buffer_type_t type = offload_cache_type(&model->offload, i, params);
        if (!residents_add(residents, layer->keys, type) || !residents_add(residents, layer->values, type))
            return false;
    }
    return true;
}

void kv_store_release(struct kv_store *store) {
    ggml_free(store->ctx);
    free(store->layers);
}

const struct kv_layer *kv_store_layer(const struct kv_store *store, int32_t block) {
    for (int32_t i = 0; i < store->n_layers; i++) {
        if (store->layers[i].block == block) return &store->layers[i];
    }
    return NULL;
}

void kv_store_copy_page(struct kv_store *store, int32_t from, int32_t to) {
    runner_wait(store->runner);
    for (int32_t i = 0; i < count_pools(store); i++) tensor_copy_slice(pool_at(store, i), PAGE_DIM, from, to);
}

size_t kv_store_token_size(const struct kv_store *store) {
    size_t size = 0;
    for (int32_t i = 0; i < count_pools(store); i++) size += page_size(pool_at(store, i)) / GGML_PAGE_SLOTS;
    return size;
}

static void build_transfer(const struct kv_store *store, const struct graph *graph, enum kv_transfer_kind kind,
                           const struct kv_transfer *transfer) {
    struct ggml_context *ctx = graph->ctx;
    struct ggml_tensor *from = graph_indices(graph, transfer->from, transfer->count, 1);
    struct ggml_tensor *to = kind == KV_ROTATE ? from : graph_indices(graph, transfer->to, transfer->count, 1);
    struct ggml_tensor *deltas = graph_indices(graph, transfer->deltas, transfer->count, 1);
    char *bytes = transfer->bytes;

    for (int32_t i = 0; i < count_pools(store); i++) {
        struct ggml_tensor *pool = pool_at(store, i);
        const enum ggml_pool_role role = role_of(i);
        if (kind == KV_ROTATE && role == GGML_POOL_VALUES) continue;

        struct ggml_tensor *rows = kind == KV_IMPORT
                                       ? ggml_new_tensor_3d(ctx, pool->type, pool->ne[0], pool->ne[2], transfer->count)
                                       : ggml_paged_load(ctx, pool, from, role);
        if (kind == KV_IMPORT || kind == KV_EXPORT) bytes += ggml_nbytes(tensor_placed_at(rows, bytes));
        if (kind == KV_ROTATE)
            rows =
                rope_shift(ctx, store->rope, store->layers[i / 2].block, ggml_cast(ctx, rows, GGML_TYPE_F32), deltas);
        graph_emit(graph, kind == KV_EXPORT ? rows : ggml_paged_store(ctx, pool, rows, to, role));
    }
}

bool kv_store_transfer(struct kv_store *store, enum kv_transfer_kind kind, const struct kv_transfer *transfer) {
    if (transfer->count == 0 || store->n_layers == 0) return true;
    struct graph graph;
    bool ok = graph_init(&graph, (size_t)store->n_layers * TRANSFER_TENSORS_PER_LAYER + TRANSFER_INPUTS);
    if (ok) build_transfer(store, &graph, kind, transfer);
    ok = ok && runner_compute(store->runner, &graph, RUN_EDIT) == GGML_STATUS_SUCCESS;
    graph_release(&graph);
    return ok;
}
