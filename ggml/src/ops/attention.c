/* Softmax and attention under a mask. */
#include "core/context.h"
#include "ops/rules.h"

/* `queries` is {any, n, heads, batch}. */
static bool check_mask(const struct ggml_tensor *mask, int64_t n_keys, const struct ggml_tensor *queries) {
    return !mask || (require_floats(mask) && require_contiguous_rows(mask) &&
                     require_pair(mask->ne[0] == n_keys && mask->ne[1] >= queries->ne[1] &&
                                      divides(mask->ne[2], queries->ne[2]) && divides(mask->ne[3], queries->ne[3]),
                                  mask, queries, "disagree: a mask has a value for each key and a row for each query"));
}

static bool check_sinks(const struct ggml_tensor *sinks, const struct ggml_tensor *queries) {
    return !sinks || (require_rows_of(sinks, GGML_TYPE_F32) &&
                      require_pair(ggml_is_vector(sinks) && sinks->ne[0] == queries->ne[2], sinks, queries,
                                   "differ in their heads"));
}

bool soft_max_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *a = node->src[0];
    return require_rows_of(a, GGML_TYPE_F32) && check_mask(node->src[1], a->ne[0], a) && check_sinks(node->src[2], a);
}

static struct ggml_tensor *soft_max(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *mask,
                                    float scale, float max_bias, bool in_place) {
    struct ggml_tensor draft = op_draft(GGML_OP_SOFT_MAX, a, mask, NULL);
    OP_SET_PARAMS(&draft, score_params, .scale = scale, .max_bias = max_bias);
    return op_finish_in_place(ctx, draft, in_place);
}

struct ggml_tensor *ggml_soft_max(struct ggml_context *ctx, struct ggml_tensor *a) {
    return soft_max(ctx, a, NULL, 1, 0, false);
}

struct ggml_tensor *ggml_soft_max_inplace(struct ggml_context *ctx, struct ggml_tensor *a) {
    return soft_max(ctx, a, NULL, 1, 0, true);
}

struct ggml_tensor *ggml_soft_max_ext(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *mask,
                                      float scale, float max_bias) {
    return soft_max(ctx, a, mask, scale, max_bias, false);
}

struct ggml_tensor *ggml_soft_max_ext_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *mask,
                                              float scale, float max_bias) {
    return soft_max(ctx, a, mask, scale, max_bias, true);
}

bool flash_attn_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *q = node->src[0], *k = node->src[1], *v = node->src[2];
    set_shape(node, v->ne[0], q->ne[2], q->ne[1], q->ne[3]);
    return require_rows_of(q, GGML_TYPE_F32) && require_weights(k) && require_weights(v) &&
           require_pair(k->ne[0] == q->ne[0], q, k, "differ in the size of a head") &&
           require_pair(k->ne[1] == v->ne[1], k, v, "differ in their number of keys") &&
           require_pair(divides(k->ne[2], q->ne[2]) && divides(k->ne[3], q->ne[3]), q, k,
                        "disagree in heads or batch") &&
           require_pair(divides(v->ne[2], q->ne[2]) && divides(v->ne[3], q->ne[3]), q, v,
                        "disagree in heads or batch") &&
           check_mask(node->src[3], k->ne[1], q) && check_sinks(node->src[4], q);
}

struct ggml_tensor *ggml_flash_attn_ext(struct ggml_context *ctx, struct ggml_tensor *q, struct ggml_tensor *k,
                                        struct ggml_tensor *v, struct ggml_tensor *mask, float scale, float max_bias,
                                        float logit_softcap) {
    struct ggml_tensor draft = op_draft(GGML_OP_FLASH_ATTN_EXT, q, k, v);
    draft.src[3] = mask;
    OP_SET_PARAMS(&draft, score_params, scale, max_bias, logit_softcap, GGML_PREC_DEFAULT);
    return op_finish(ctx, draft);
}

static bool require_op(const struct ggml_tensor *node, enum ggml_op op) {
    return node && (node->op == op || ggml_set_error(GGML_ERROR_INVALID, "%s is not the result of %s",
                                                     TENSOR_TEXT(node), ggml_op_name(op)));
}

static void add_sinks(struct ggml_tensor *node, enum ggml_op op, int place, struct ggml_tensor *sinks) {
    if (require_op(node, op) && check_sinks(sinks, node->src[0])) {
        node->src[place] = sinks;
    } else {
        tensor_mark_failed_write(node);
    }
}

void ggml_soft_max_add_sinks(struct ggml_tensor *a, struct ggml_tensor *sinks) {
    add_sinks(a, GGML_OP_SOFT_MAX, 2, sinks);
}

void ggml_flash_attn_ext_add_sinks(struct ggml_tensor *a, struct ggml_tensor *sinks) {
    add_sinks(a, GGML_OP_FLASH_ATTN_EXT, 4, sinks);
}

void ggml_flash_attn_ext_set_prec(struct ggml_tensor *a, enum ggml_prec prec) {
    if (!require_op(a, GGML_OP_FLASH_ATTN_EXT)) return;
    const struct score_params params = score_params_of(a);
    OP_SET_PARAMS(a, score_params, params.scale, params.max_bias, params.soft_cap, prec);
}

enum ggml_prec ggml_flash_attn_ext_get_prec(const struct ggml_tensor *a) {
    return require_op(a, GGML_OP_FLASH_ATTN_EXT) ? score_params_of(a).precision : GGML_PREC_DEFAULT;
}
