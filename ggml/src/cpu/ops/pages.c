/* Single slots of a pool. A head's keys in a page are a packed tile, so that lanes are slots; its values are plain
 * rows, so that lanes are a value's dimensions. */
#include <assert.h>

#include "cpu/ops/each_row.h"
#include "cpu/pack.h"

static_assert(GGML_PAGE_SLOTS == TILE_ROWS, "a page of keys is one tile");

enum { STORE_LEAD = 8 }; /* tokens by which prefetches lead */

struct transfer {
    const struct cpu_kernels *kernels;
    const struct ggml_tensor *pool, *rows, *slots;
    struct tile_layout layout;
    bool holds_keys;
};

static void encode(const struct transfer *transfer, const void *row, void *out) {
    const enum ggml_type type = transfer->pool->type;
    if (transfer->rows->type == type) {
        memcpy(out, row, transfer->layout.row_size);
    } else if (type == GGML_TYPE_F16) {
        /* Attention multiplies the values that a token may not see by zero, so they must be finite. */
        transfer->kernels->to_finite_f16(out, row, transfer->pool->ne[0]);
    } else {
        ggml_get_type_traits(type)->from_float_ref(row, out, transfer->pool->ne[0]);
    }
}

static char *page_of_slot(const struct transfer *transfer, size_t head, size_t token, struct tile_part *part) {
    const size_t slot = ((const int32_t *)transfer->slots->data)[token];
    *part = (struct tile_part){slot % GGML_PAGE_SLOTS, 1, 0, transfer->layout.row_size};
    return row_at(transfer->pool, (struct row_index){0, head, slot / GGML_PAGE_SLOTS});
}

/* One head's rows lie too far apart for the processor to foresee. */
static void prefetch_token(const struct transfer *transfer, size_t head, size_t token) {
    struct tile_part part;
    const char *page = page_of_slot(transfer, head, token, &part);
    const char *row = row_at(transfer->rows, (struct row_index){head, token, 0});
    for (size_t i = 0; i < transfer->pool->ne[0] * sizeof(float); i += CACHE_LINE) __builtin_prefetch(row + i);
    for (size_t i = 0; i < part.end; i += CACHE_LINE) __builtin_prefetch(page + part.first_row * part.end + i);
}

/* A task is a head, because neighbouring slots' keys share cache lines. */
static void store_head(void *context, size_t head, void *encoded) {
    const struct transfer *transfer = context;
    for (size_t token = 0; token < (size_t)transfer->slots->ne[0]; token++) {
        struct tile_part part;
        char *page = page_of_slot(transfer, head, token, &part);
        const void *row = row_at(transfer->rows, (struct row_index){head, token, 0});
        if (token + STORE_LEAD < (size_t)transfer->slots->ne[0]) prefetch_token(transfer, head, token + STORE_LEAD);
        encode(transfer, row, transfer->holds_keys ? encoded : page + part.first_row * part.end);
        if (transfer->holds_keys) tile_pack(&transfer->layout, page, encoded, 0, part);
    }
}

static void load_head(void *context, size_t head, void *memory) {
    GGML_UNUSED(memory);
    const struct transfer *transfer = context;
    for (size_t token = 0; token < (size_t)transfer->slots->ne[0]; token++) {
        struct tile_part part;
        const char *page = page_of_slot(transfer, head, token, &part);
        void *row = row_at(transfer->rows, (struct row_index){head, token, 0});
        if (transfer->holds_keys) {
            tile_unpack(&transfer->layout, page, row, 0, part);
        } else {
            memcpy(row, page + part.first_row * part.end, part.end);
        }
    }
}

static bool run_transfer(const struct step *step, struct ggml_threadpool *threads, const struct ggml_tensor *rows,
                         const struct ggml_tensor *slots, pool_task *task) {
    const struct ggml_tensor *pool = step->node->src[0];
    struct transfer transfer = {step->kernels,
                                pool,
                                rows,
                                slots,
                                tile_layout_of(step->kernels, pool->type, pool->ne[0]),
                                pool_params_of(step->node).role == GGML_POOL_KEYS};
    if (!check_indices(step->node, slots, pool->ne[3] * GGML_PAGE_SLOTS, "slot") ||
        !pool_reserve_thread_memory(threads, transfer.layout.row_size)) {
        return false;
    }
    pool_run(threads, pool->ne[2], task, &transfer);
    return true;
}

bool run_paged_store(const struct step *step, struct ggml_threadpool *pool) {
    return run_transfer(step, pool, step->node->src[1], step->node->src[2], store_head);
}

bool run_paged_load(const struct step *step, struct ggml_threadpool *pool) {
    return run_transfer(step, pool, step->node, step->node->src[1], load_head);
}
