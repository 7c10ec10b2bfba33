#include "ops/rules.h"

#include <inttypes.h>
#include <math.h>

enum { QUERY_FIELDS = sizeof(struct ggml_paged_query) / sizeof(int32_t) };

static int64_t slots_of(const struct ggml_tensor *pool) { return GGML_PAGE_SLOTS * pool->ne[3]; }

static bool require_pool(const struct ggml_tensor *pool) {
    const enum ggml_type type = pool->type;
    if (type != GGML_TYPE_F32 && type != GGML_TYPE_F16 && type != GGML_TYPE_Q8_0 && type != GGML_TYPE_Q4_0) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "the pool %s must be f32, f16, q8_0 or q4_0", TENSOR_TEXT(pool));
    }
    if (pool->ne[1] != GGML_PAGE_SLOTS || ggml_is_empty(pool)) {
        return ggml_set_error(GGML_ERROR_INVALID, "the pool %s must be {head size, %d, heads, pages}, and not empty",
                              TENSOR_TEXT(pool), GGML_PAGE_SLOTS);
    }
    if (pool->ne[0] > GGML_MAX_HEAD_SIZE || slots_of(pool) > INT32_MAX) {
        return ggml_set_error(GGML_ERROR_LIMIT, "the pool %s is over the limits of %d values a head and %d slots",
                              TENSOR_TEXT(pool), GGML_MAX_HEAD_SIZE, INT32_MAX);
    }
    return require_contiguous(pool);
}

static bool require_list(const struct ggml_tensor *list, enum ggml_type type, int64_t length, const char *items) {
    return require_rows_of(list, type) && ((ggml_is_vector(list) && list->ne[0] == length) ||
                                           ggml_set_error(GGML_ERROR_INVALID, "%s must be a list of %" PRId64 " %s",
                                                          TENSOR_TEXT(list), length, items));
}

static bool require_role(const struct ggml_tensor *node) {
    const enum ggml_pool_role role = pool_params_of(node).role;
    return role == GGML_POOL_KEYS || role == GGML_POOL_VALUES ||
           ggml_set_error(GGML_ERROR_INVALID, "%d is not a pool's role", (int)role);
}

bool paged_store_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *pool = node->src[0], *rows = node->src[1], *slots = node->src[2];
    return require_role(node) && require_pool(pool) &&
           require_rows_of(rows, rows->type == pool->type ? pool->type : GGML_TYPE_F32) &&
           require_pair(ggml_is_3d(rows) && rows->ne[0] == pool->ne[0] && rows->ne[1] == pool->ne[2], pool, rows,
                        "differ in their heads") &&
           require_list(slots, GGML_TYPE_I32, rows->ne[2], "slots");
}

struct ggml_tensor *ggml_paged_store(struct ggml_context *ctx, struct ggml_tensor *pool, struct ggml_tensor *rows,
                                     struct ggml_tensor *slots, enum ggml_pool_role role) {
    struct ggml_tensor draft = op_draft(GGML_OP_PAGED_STORE, pool, rows, slots);
    OP_SET_PARAMS(&draft, pool_params, role);
    return op_finish_in_place(ctx, draft, true);
}

bool paged_load_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *pool = node->src[0], *slots = node->src[1];
    set_shape(node, pool->ne[0], pool->ne[2], slots->ne[0], 1);
    return require_role(node) && require_pool(pool) && require_list(slots, GGML_TYPE_I32, slots->ne[0], "slots");
}

struct ggml_tensor *ggml_paged_load(struct ggml_context *ctx, struct ggml_tensor *pool, struct ggml_tensor *slots,
                                    enum ggml_pool_role role) {
    struct ggml_tensor draft = op_draft(GGML_OP_PAGED_LOAD, pool, slots, NULL);
    OP_SET_PARAMS(&draft, pool_params, role);
    return op_finish(ctx, draft);
}

static bool check_heads(const struct ggml_tensor *q, const struct ggml_tensor *keys, const struct ggml_tensor *values) {
    return require_rows_of(q, GGML_TYPE_F32) && require_pool(keys) && require_pool(values) &&
           require_pair(keys->ne[2] == values->ne[2] && keys->ne[3] == values->ne[3], keys, values,
                        "differ in their heads or pages") &&
           require_pair(ggml_is_3d(q) && q->ne[0] == keys->ne[0], q, keys, "differ in their head size") &&
           require_pair(divides(keys->ne[2], q->ne[1]), q, keys,
                        "disagree: query heads must be a multiple of key heads");
}

static bool check_tables(const struct ggml_tensor *q, const struct ggml_tensor *page_table,
                         const struct ggml_tensor *queries) {
    if (!require_rows_of(page_table, GGML_TYPE_I32) || !require_type(queries, GGML_TYPE_I32)) return false;
    if (!ggml_is_matrix(page_table))
        return ggml_set_error(GGML_ERROR_INVALID, "the page table %s must be a matrix", TENSOR_TEXT(page_table));
    return require_contiguous(queries) &&
           require_pair(ggml_is_matrix(queries) && queries->ne[0] == QUERY_FIELDS && queries->ne[1] == q->ne[2], q,
                        queries, "disagree: each token needs one ggml_paged_query");
}

static bool check_params(struct ggml_paged_attn_params params, bool has_positions) {
    if (!isfinite(params.scale + params.softcap + params.max_bias) || params.softcap < 0 || params.max_bias < 0 ||
        params.window < 0 || params.chunk < 0) {
        return ggml_set_error(GGML_ERROR_INVALID, "the parameters must be finite, and only the scale may be negative");
    }
    return has_positions || (params.window == 0 && params.chunk == 0 && params.max_bias == 0) ||
           ggml_set_error(GGML_ERROR_INVALID, "a window, a chunk or ALiBi needs slot_positions");
}

static bool check_position_biases(const struct ggml_tensor *biases, const struct ggml_tensor *q, bool has_positions) {
    return require_type(biases, GGML_TYPE_F32) && require_contiguous(biases) &&
           require_pair(ggml_is_matrix(biases) && biases->ne[0] % 2 == 1 && biases->ne[1] == q->ne[1], q, biases,
                        "disagree: each head needs an odd number of position biases") &&
           (has_positions || ggml_set_error(GGML_ERROR_INVALID, "position biases need slot_positions"));
}

bool paged_attn_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *q = node->src[ATTN_SRC_Q], *keys = node->src[ATTN_SRC_KEYS];
    const struct ggml_tensor *positions = node->src[ATTN_SRC_SLOT_POSITIONS], *sinks = node->src[ATTN_SRC_SINKS];
    const struct ggml_tensor *biases = node->src[ATTN_SRC_POSITION_BIASES];
    node->ne[0] = node->src[ATTN_SRC_VALUES]->ne[0];
    return check_heads(q, keys, node->src[ATTN_SRC_VALUES]) &&
           check_tables(q, node->src[ATTN_SRC_PAGE_TABLE], node->src[ATTN_SRC_QUERIES]) &&
           check_params(paged_attn_params_of(node), positions) &&
           (!positions || require_list(positions, GGML_TYPE_I32, slots_of(keys), "positions, one for each slot")) &&
           (!sinks || require_list(sinks, GGML_TYPE_F32, q->ne[1], "sinks, one for each head")) &&
           (!biases || check_position_biases(biases, q, positions));
}

struct ggml_tensor *ggml_paged_attn(struct ggml_context *ctx, struct ggml_paged_attn_inputs inputs,
                                    struct ggml_paged_attn_params params) {
    struct ggml_tensor draft = op_draft(GGML_OP_PAGED_ATTN, inputs.q, inputs.keys, inputs.values);
    draft.src[ATTN_SRC_PAGE_TABLE] = inputs.page_table;
    draft.src[ATTN_SRC_QUERIES] = inputs.queries;
    draft.src[ATTN_SRC_SLOT_POSITIONS] = inputs.slot_positions;
    draft.src[ATTN_SRC_SINKS] = inputs.sinks;
    draft.src[ATTN_SRC_POSITION_BIASES] = inputs.position_biases;
    memcpy(draft.op_params, &params, sizeof params);
    return op_finish(ctx, draft);
}
