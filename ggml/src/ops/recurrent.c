#include "ops/rules.h"

#include <inttypes.h>

static bool require_matrix(const struct ggml_tensor *operand, enum ggml_type type, int64_t ne0, int64_t ne1) {
    return require_rows_of(operand, type) &&
           ((ggml_is_matrix(operand) && operand->ne[0] == ne0 && operand->ne[1] == ne1) ||
            ggml_set_error(GGML_ERROR_INVALID, "%s must be {%" PRId64 ", %" PRId64 "}", TENSOR_TEXT(operand), ne0,
                           ne1));
}

static bool require_states(const struct ggml_tensor *states, const struct ggml_tensor *slots, int64_t n_channels,
                           int64_t depth, int64_t n_tokens) {
    int64_t size;
    if (n_channels < 1 || depth < 1 || __builtin_mul_overflow(n_channels, depth, &size)) {
        return ggml_set_error(GGML_ERROR_INVALID, "a state cannot be %" PRId64 " by %" PRId64 " values", depth,
                              n_channels);
    }
    return require_matrix(states, GGML_TYPE_F32, size, states->ne[1]) &&
           require_matrix(slots, GGML_TYPE_I32, n_tokens, 1);
}

bool state_conv_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *x = node->src[CONV_SRC_X], *taps = node->src[CONV_SRC_TAPS];
    return require_matrix(x, GGML_TYPE_F32, x->ne[0], x->ne[1]) &&
           require_matrix(taps, GGML_TYPE_F32, taps->ne[0], x->ne[0]) &&
           require_states(node->src[CONV_SRC_STATES], node->src[CONV_SRC_SLOTS], x->ne[0], taps->ne[0] - 1, x->ne[1]);
}

struct ggml_tensor *ggml_state_conv(struct ggml_context *ctx, struct ggml_tensor *x, struct ggml_tensor *taps,
                                    struct ggml_tensor *states, struct ggml_tensor *slots) {
    struct ggml_tensor draft = op_draft(GGML_OP_STATE_CONV, x, taps, states);
    draft.src[CONV_SRC_SLOTS] = slots;
    return op_finish(ctx, draft);
}

static bool check_scan_form(const struct ggml_tensor *node) {
    struct ggml_tensor *const *src = node->src;
    const struct scan_params params = scan_params_of(node);
    const struct ggml_tensor *probes = src[SCAN_SRC_PROBES], *imprints = src[SCAN_SRC_IMPRINTS], *k = src[SCAN_SRC_K];
    if (!!src[SCAN_SRC_RATES] + !!src[SCAN_SRC_STRENGTHS] + !!params.decays_by_row > 1) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "rates, strengths and decays by row exclude each other");
    }
    if ((probes || params.reads_first) && !params.decays_by_row) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "probes and reading first need decays by row");
    }
    if (!probes || !imprints)
        return probes == imprints || ggml_set_error(GGML_ERROR_INVALID, "probes and imprints come together");
    return require_rows_of(probes, GGML_TYPE_F32) && require_rows_of(imprints, GGML_TYPE_F32) &&
           require_pair(ggml_are_same_shape(probes, k), probes, k, "differ in shape") &&
           require_pair(ggml_are_same_shape(imprints, k), imprints, k, "differ in shape");
}

bool state_scan_rule(struct ggml_tensor *node) {
    struct ggml_tensor *const *src = node->src;
    const struct ggml_tensor *v = src[SCAN_SRC_V], *q = src[SCAN_SRC_Q], *k = src[SCAN_SRC_K];
    const struct ggml_tensor *rates = src[SCAN_SRC_RATES], *strengths = src[SCAN_SRC_STRENGTHS];
    const int64_t n_heads = v->ne[1], n_channels = v->ne[0] * n_heads, n_tokens = v->ne[2];
    const int64_t head_decays = rates ? v->ne[0] : scan_params_of(node).decays_by_row ? k->ne[0] : 1;
    return check_scan_form(node) && require_rows_of(v, GGML_TYPE_F32) && require_rows_of(q, GGML_TYPE_F32) &&
           require_rows_of(k, GGML_TYPE_F32) && require_pair(ggml_are_same_shape(q, k), q, k, "differ in shape") &&
           require_pair(ggml_is_3d(k) && ggml_is_3d(v) && k->ne[2] == n_tokens && divides(k->ne[1], n_heads), k, v,
                        "must have the same tokens, and value heads that share the key heads evenly") &&
           require_states(src[SCAN_SRC_STATES], src[SCAN_SRC_SLOTS], n_channels, k->ne[0], n_tokens) &&
           require_matrix(src[SCAN_SRC_LOG_DECAYS], GGML_TYPE_F32, head_decays * n_heads, n_tokens) &&
           (!rates || require_matrix(rates, GGML_TYPE_F32, n_channels, k->ne[0])) &&
           (!strengths || require_matrix(strengths, GGML_TYPE_F32, n_heads, n_tokens));
}

struct ggml_tensor *ggml_state_scan(struct ggml_context *ctx, struct ggml_state_scan_inputs inputs, bool interleaved) {
    struct ggml_tensor draft = op_draft(GGML_OP_STATE_SCAN, inputs.v, inputs.q, inputs.k);
    draft.src[SCAN_SRC_LOG_DECAYS] = inputs.log_decays;
    draft.src[SCAN_SRC_STATES] = inputs.states;
    draft.src[SCAN_SRC_SLOTS] = inputs.slots;
    draft.src[SCAN_SRC_RATES] = inputs.rates;
    draft.src[SCAN_SRC_STRENGTHS] = inputs.strengths;
    draft.src[SCAN_SRC_PROBES] = inputs.probes;
    draft.src[SCAN_SRC_IMPRINTS] = inputs.imprints;
    OP_SET_PARAMS(&draft, scan_params, interleaved, inputs.decays_by_row, inputs.reads_first);
    return op_finish(ctx, draft);
}
