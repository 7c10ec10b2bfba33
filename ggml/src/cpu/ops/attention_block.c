#include "cpu/ops/attention_block.h"

#include <math.h>
#include <stdlib.h>

#include "cpu/ops/each_row.h"

static const char *page_address(const struct ggml_tensor *pool, const struct query_group *group, size_t page) {
    const size_t last = (group->n_slots - 1) / GGML_PAGE_SLOTS; /* for prefetching past the end */
    return row_at(pool, (struct row_index){0, group->kv_head, group->pages[GGML_MIN(page, last)]});
}

static int64_t slot_position(const struct attention *attention, const struct query_group *group, size_t slot) {
    const size_t page = group->pages[slot / GGML_PAGE_SLOTS];
    return attention->slot_positions[page * GGML_PAGE_SLOTS + slot % GGML_PAGE_SLOTS];
}

/* The positions that a query's window and chunk let it see, ends included. */
struct reach {
    int64_t low, high;
};

static struct reach reach_of(const struct ggml_paged_attn_params *params, int64_t position) {
    struct reach reach = {INT64_MIN, INT64_MAX};
    if (params->window) reach = (struct reach){position - params->window + 1, position + params->window - 1};
    if (params->chunk) {
        const int64_t start = position - (position % params->chunk + params->chunk) % params->chunk;
        reach = (struct reach){GGML_MAX(reach.low, start), GGML_MIN(reach.high, start + params->chunk - 1)};
    }
    return reach;
}

static bool any_slot_in_reach(const struct attention *attention, const struct query_group *group, size_t first,
                              size_t count) {
    if (!attention->params.window && !attention->params.chunk) return true;
    struct reach all = {INT64_MAX, INT64_MIN};
    for (size_t token = 0; token < group->n_tokens; token++) {
        const struct reach own = reach_of(&attention->params, attention->queries[group->first_token + token].position);
        all = (struct reach){GGML_MIN(all.low, own.low), GGML_MAX(all.high, own.high)};
    }
    for (size_t slot = first; slot < first + count; slot++) {
        const int64_t position = slot_position(attention, group, slot);
        if (position >= all.low && position <= all.high) return true;
    }
    return false;
}

static void score_keys(const struct attention *attention, const struct query_group *group, size_t first_page,
                       size_t n_pages, const struct block_memory *memory) {
    for (size_t i = 0; i < n_pages; i++) {
        const struct tile_product product = {
            .kernels = &attention->kernels->weights[attention->keys->type],
            .layout = &attention->key_layout,
            .weights = page_address(attention->keys, group, first_page + i),
            .next_weights = i + 1 < n_pages ? page_address(attention->keys, group, first_page + i + 1)
                                            : page_address(attention->values, group, first_page),
            .row_length = attention->keys->ne[0],
            .inputs = memory->inputs,
            .n_tokens = group->n_rows,
            .sums = memory->scores + i * GGML_PAGE_SLOTS,
            .sum_stride = SCORE_STRIDE,
        };
        tile_multiply(&product, memory->slab);
    }
}

static float position_bias(const struct ggml_tensor *biases, size_t head, int64_t offset) {
    const int64_t reach = biases->ne[0] / 2;
    const float *row = row_at(biases, (struct row_index){head, 0, 0});
    return row[reach + GGML_MAX(GGML_MIN(offset, reach), -reach)];
}

/* Applies everything but a plain scale, which is returned for the softmax to apply. */
static float adjust_scores(const struct attention *attention, const struct query_group *group, size_t row, size_t first,
                           float *scores, size_t count) {
    const struct ggml_paged_attn_params *params = &attention->params;
    const bool uses_positions = params->window || params->chunk || attention->slopes || attention->position_biases;
    if (params->softcap == 0 && !uses_positions) return params->scale;

    const struct cpu_kernels *kernels = attention->kernels;
    kernels->affine(scores, scores, count, params->softcap != 0 ? params->scale / params->softcap : params->scale, 0);
    if (params->softcap != 0) {
        kernels->unary[GGML_UNARY_OP_TANH](scores, scores, count);
        kernels->affine(scores, scores, count, params->softcap, 0);
    }
    const int64_t own = attention->queries[group->first_token + row / attention->group_heads].position;
    const struct reach reach = reach_of(params, own);
    const size_t head = group->kv_head * attention->group_heads + row % attention->group_heads;
    for (size_t i = 0; uses_positions && i < count; i++) {
        const int64_t position = slot_position(attention, group, first + i);
        if (attention->slopes) scores[i] -= attention->slopes[head] * (float)llabs(own - position);
        if (attention->position_biases) scores[i] += position_bias(attention->position_biases, head, position - own);
        if (position < reach.low || position > reach.high) scores[i] = -INFINITY;
    }
    return 1;
}

static void weigh_values(const struct attention *attention, const struct query_group *group, size_t first_page,
                         size_t n_slots, const struct block_memory *memory, float *partials) {
    const struct ggml_tensor *values = attention->values;
    const size_t size = values->ne[0], n_tiles = attention->padded_size / TILE_ROWS;
    const bool widens = ggml_is_quantized(values->type) || size != attention->padded_size;
    const struct weight_kernels *kernels = &attention->kernels->weights[widens ? GGML_TYPE_F32 : values->type];

    for (size_t i = 0; i * GGML_PAGE_SLOTS < n_slots; i++) {
        const char *page = page_address(values, group, first_page + i);
        const bool is_last = (i + 1) * GGML_PAGE_SLOTS >= n_slots;
        struct slab_product product = {
            .weights = widens ? (const char *)memory->widened : page,
            .weight_stride = attention->padded_size * kernels->unit,
            .inputs = memory->scores + i * GGML_PAGE_SLOTS,
            .input_stride = SCORE_STRIDE * sizeof(float),
            .sums = partials,
            .sum_stride = attention->partial_stride,
            .count = (int)GGML_MIN(GGML_PAGE_SLOTS, n_slots - i * GGML_PAGE_SLOTS),
            .ahead = page_address(is_last ? attention->keys : values, group, first_page + i + 1),
            .ahead_size = values->nb[2] / n_tiles,
        };
        const size_t run = size == attention->padded_size ? product.count : 1;
        for (size_t slot = 0; widens && slot < (size_t)product.count; slot += run) {
            attention->kernels->widen[values->type](
                page + slot * values->nb[1], memory->widened + slot * attention->padded_size, (int64_t)(run * size));
        }
        for (size_t tile = 0; tile < n_tiles; tile++) {
            slab_multiply(kernels->direct, product, group->n_rows);
            product.weights = (const char *)product.weights + TILE_ROWS * kernels->unit;
            product.sums += TILE_ROWS;
            product.ahead += product.ahead_size;
        }
    }
}

void attend_to_block(const struct attention *attention, const struct query_group *group, size_t block,
                     const struct block_memory *memory, float *partials) {
    const size_t first = block * BLOCK_SLOTS, n_slots = GGML_MIN(BLOCK_SLOTS, group->n_slots - first);
    if (!any_slot_in_reach(attention, group, first, n_slots)) {
        for (size_t row = 0; row < group->n_rows; row++) softmax_of(attention, partials, row)->peak = -INFINITY;
        return;
    }
    memset(partials, 0, group->n_rows * attention->partial_stride * sizeof *partials);
    score_keys(attention, group, block * BLOCK_PAGES, GGML_CEIL_DIV(n_slots, GGML_PAGE_SLOTS), memory);

    for (size_t row = 0; row < group->n_rows; row++) {
        const size_t own_slots = attention->queries[group->first_token + row / attention->group_heads].n_slots;
        const size_t count = own_slots > first ? GGML_MIN(own_slots - first, BLOCK_SLOTS) : 0;
        float *scores = memory->scores + row * SCORE_STRIDE;
        struct softmax *softmax = softmax_of(attention, partials, row);
        const float scale = adjust_scores(attention, group, row, first, scores, count);
        softmax->sum = attention->kernels->exponentiate(scores, count, scale, &softmax->peak);
        if (count < n_slots) memset(scores + count, 0, (n_slots - count) * sizeof *scores);
    }
    weigh_values(attention, group, block * BLOCK_PAGES, n_slots, memory, partials);
}
