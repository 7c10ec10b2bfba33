/* Recurrences that return their last states after their results. */
#include "ops/rules.h"

#include <inttypes.h>

static bool require_shape(const struct ggml_tensor *operand, int64_t ne0, int64_t ne1, int64_t ne2, int64_t ne3) {
    return require_rows_of(operand, GGML_TYPE_F32) &&
           (memcmp(operand->ne, (int64_t[]){ne0, ne1, ne2, ne3}, sizeof operand->ne) == 0 ||
            ggml_set_error(GGML_ERROR_INVALID, "%s must be {%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 "}",
                           TENSOR_TEXT(operand), ne0, ne1, ne2, ne3));
}

static bool require_values(const struct ggml_tensor *operand) {
    return require_rows_of(operand, GGML_TYPE_F32) &&
           (!ggml_is_empty(operand) || ggml_set_error(GGML_ERROR_INVALID, "%s is empty", TENSOR_TEXT(operand)));
}

/* Saturates, so that a size that is too large fails later checks. */
static int64_t product(int64_t a, int64_t b) { return __builtin_mul_overflow(a, b, &a) ? INT64_MAX / 2 : a; }

static bool require_flat(const struct ggml_tensor *operand, int64_t count) {
    return require_values(operand) && require_contiguous(operand) &&
           (ggml_nelements(operand) == count ||
            ggml_set_error(GGML_ERROR_INVALID, "%s must hold %" PRId64 " values", TENSOR_TEXT(operand), count));
}

bool ssm_scan_rule(struct ggml_tensor *node) {
    struct ggml_tensor *const *src = node->src;
    const struct ggml_tensor *states = src[SSM_SRC_STATES], *x = src[SSM_SRC_X], *b = src[SSM_SRC_B];
    const struct ggml_tensor *rates = src[SSM_SRC_RATES], *ids = src[SSM_SRC_IDS];
    const int64_t depth = b->ne[0], n_heads = x->ne[1], n_tokens = x->ne[2], n_sequences = x->ne[3];
    if (!require_values(x) || !require_values(b) || !require_shape(b, depth, b->ne[1], n_tokens, n_sequences) ||
        !require_pair(divides(b->ne[1], n_heads), b, x, "must have heads that share the groups evenly") ||
        !require_shape(src[SSM_SRC_C], depth, b->ne[1], n_tokens, n_sequences) ||
        !require_shape(src[SSM_SRC_STEPS], n_heads, n_tokens, n_sequences, 1) ||
        !require_shape(rates, rates->ne[0] == 1 ? 1 : depth, n_heads, 1, 1) ||
        !require_shape(states, depth, x->ne[0], n_heads, states->ne[3]) || !require_contiguous(states) ||
        !require_rows_of(ids, GGML_TYPE_I32) ||
        !require_pair(ggml_is_vector(ids) && ids->ne[0] == n_sequences, ids, x, "differ in their sequences"))
        return false;
    set_shape(node, product(x->ne[0] * n_heads * n_sequences, n_tokens + depth), 1, 1, 1);
    return true;
}

struct ggml_tensor *ggml_ssm_scan(struct ggml_context *ctx, struct ggml_tensor *s, struct ggml_tensor *x,
                                  struct ggml_tensor *dt, struct ggml_tensor *A, struct ggml_tensor *B,
                                  struct ggml_tensor *C, struct ggml_tensor *ids) {
    return op_finish(ctx, (struct ggml_tensor){.op = GGML_OP_SSM_SCAN, .src = {s, x, dt, A, B, C, ids}});
}

/* The states come last, and all other operands but RWKV-6's bonuses have one shape. */
bool linear_attention_rule(struct ggml_tensor *node) {
    const int last = op_info_of(node->op)->n_required - 1;
    const struct ggml_tensor *first = node->src[0], *states = node->src[last];
    const int64_t size = first->ne[0], n_heads = first->ne[1], n_tokens = first->ne[2], n_sequences = states->ne[1];
    if (!require_values(first)) return false;
    for (int i = 0; i < last; i++) {
        const bool is_bonus = node->op == GGML_OP_RWKV_WKV6 && i == WKV6_SRC_BONUSES;
        if (is_bonus ? !require_flat(node->src[i], size * n_heads)
                     : !require_shape(node->src[i], size, n_heads, n_tokens, 1))
            return false;
    }
    if (!require_flat(states, product(size * n_heads, product(size, n_sequences)))) return false;
    set_shape(node, size * n_heads, n_tokens + size * n_sequences, 1, 1);
    return require_pair(divides(n_sequences, n_tokens), first, states, "must have as many tokens for each state");
}

struct ggml_tensor *ggml_rwkv_wkv6(struct ggml_context *ctx, struct ggml_tensor *k, struct ggml_tensor *v,
                                   struct ggml_tensor *r, struct ggml_tensor *tf, struct ggml_tensor *td,
                                   struct ggml_tensor *state) {
    return op_finish(ctx, (struct ggml_tensor){.op = GGML_OP_RWKV_WKV6, .src = {k, v, r, tf, td, state}});
}

struct ggml_tensor *ggml_gated_linear_attn(struct ggml_context *ctx, struct ggml_tensor *k, struct ggml_tensor *v,
                                           struct ggml_tensor *q, struct ggml_tensor *g, struct ggml_tensor *state,
                                           float scale) {
    struct ggml_tensor draft = {.op = GGML_OP_GATED_LINEAR_ATTN, .src = {k, v, q, g, state}};
    OP_SET_PARAMS(&draft, constant_params, scale);
    return op_finish(ctx, draft);
}

struct ggml_tensor *ggml_rwkv_wkv7(struct ggml_context *ctx, struct ggml_tensor *r, struct ggml_tensor *w,
                                   struct ggml_tensor *k, struct ggml_tensor *v, struct ggml_tensor *a,
                                   struct ggml_tensor *b, struct ggml_tensor *state) {
    return op_finish(ctx, (struct ggml_tensor){.op = GGML_OP_RWKV_WKV7, .src = {r, w, k, v, a, b, state}});
}

bool delta_net_rule(struct ggml_tensor *node) {
    struct ggml_tensor *const *src = node->src;
    const struct ggml_tensor *v = src[DELTA_SRC_V], *gates = src[DELTA_SRC_GATES], *states = src[DELTA_SRC_STATES];
    const int64_t size = v->ne[0], n_heads = v->ne[1], n_tokens = v->ne[2], n_sequences = v->ne[3];
    if (!require_values(v) || !require_values(states)) return false;
    for (int i = DELTA_SRC_Q; i <= DELTA_SRC_K; i++) {
        const int64_t *ne = src[i]->ne;
        if (!require_shape(src[i], size, ne[1], n_tokens, ne[3]) ||
            !require_pair(divides(ne[1], n_heads) && divides(ne[3], n_sequences), src[i], v,
                          "disagree: the second must have a multiple of the first's heads and sequences"))
            return false;
    }
    if (!require_shape(gates, gates->ne[0] == 1 ? 1 : size, n_heads, n_tokens, n_sequences) ||
        !require_shape(src[DELTA_SRC_STRENGTHS], 1, n_heads, n_tokens, n_sequences) ||
        !require_shape(states, product(size * n_heads, size), states->ne[1], n_sequences, 1))
        return false;
    set_shape(node, size * n_heads, (n_tokens + states->ne[1] * size) * n_sequences, 1, 1);
    return true;
}

struct ggml_tensor *ggml_gated_delta_net(struct ggml_context *ctx, struct ggml_tensor *q, struct ggml_tensor *k,
                                         struct ggml_tensor *v, struct ggml_tensor *g, struct ggml_tensor *beta,
                                         struct ggml_tensor *state) {
    return op_finish(ctx, (struct ggml_tensor){.op = GGML_OP_GATED_DELTA_NET, .src = {q, k, v, g, beta, state}});
}
