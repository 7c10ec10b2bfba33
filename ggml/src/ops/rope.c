#include "ops/rules.h"

#include <math.h>

#define DEFAULT_FREQ_BASE 10000.0f
#define MIN_YARN_RAMP 0.001f

/* Solves n_ctx_orig * freq_base^(-2 pair / n_dims) = 2 pi turns. */
static double pair_that_turns(double turns, int n_dims, int n_ctx_orig, double freq_base) {
    return n_dims * log(n_ctx_orig / (2 * M_PI * turns)) / (2 * log(freq_base));
}

void ggml_rope_yarn_corr_dims(int n_dims, int n_ctx_orig, float freq_base, float beta_fast, float beta_slow,
                              float dims[2]) {
    dims[0] = (float)fmax(floor(pair_that_turns(beta_fast, n_dims, n_ctx_orig, freq_base)), 0);
    dims[1] = (float)fmin(ceil(pair_that_turns(beta_slow, n_dims, n_ctx_orig, freq_base)), n_dims - 1.0);
}

static bool check_sections(const int32_t *sections) {
    int64_t total = 0, least = 0;
    for (int axis = 0; axis < GGML_MROPE_SECTIONS; axis++) {
        total += sections[axis];
        least = GGML_MIN(least, sections[axis]);
    }
    return (total > 0 && least == 0) ||
           ggml_set_error(GGML_ERROR_INVALID, "this mode needs sections that are neither negative nor all zero");
}

static bool check_params(struct rope_params params, const struct ggml_tensor *a) {
    if (params.mode != GGML_ROPE_TYPE_NORMAL && params.mode != GGML_ROPE_TYPE_NEOX && !rope_has_axes(params.mode))
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "mode %d is not supported", params.mode);
    if (rope_has_axes(params.mode) && !check_sections(params.sections)) return false;
    if (params.n_dims < 0 || params.n_dims % 2 != 0 || 2 * rope_pairs(&params) > a->ne[0]) {
        return ggml_set_error(GGML_ERROR_INVALID, "n_dims is %d, but must be even and fit in a row of %s",
                              params.n_dims, TENSOR_TEXT(a));
    }
    if (!(params.freq_base > 0 && params.freq_scale > 0) ||
        !isfinite(params.freq_base + params.freq_scale + params.ext_factor + params.attn_factor)) {
        return ggml_set_error(GGML_ERROR_INVALID,
                              "the factors must be finite, and freq_base (%g) and freq_scale (%g) positive",
                              params.freq_base, params.freq_scale);
    }
    return params.ext_factor == 0 || params.yarn_high > params.yarn_low ||
           ggml_set_error(GGML_ERROR_INVALID, "YaRN needs a positive n_ctx_orig, beta_fast and beta_slow");
}

bool rope_rule(struct ggml_tensor *node) {
    const struct ggml_tensor *a = node->src[0], *positions = node->src[1], *factors = node->src[2];
    const struct rope_params params = rope_params_of(node);
    if (!require_rows_of(a, GGML_TYPE_F32) || !require_rows_of(positions, GGML_TYPE_I32) || !check_params(params, a))
        return false;
    const int n_axes = rope_has_axes(params.mode) ? GGML_MROPE_SECTIONS : 1;
    if (!require_pair(ggml_is_vector(positions) && positions->ne[0] % n_axes == 0 &&
                          positions->ne[0] / n_axes == a->ne[2],
                      a, positions, "differ in their number of tokens"))
        return false;
    if (!factors) return true;
    if (factors->ne[0] < rope_pairs(&params) || ggml_is_empty(factors)) {
        return ggml_set_error(GGML_ERROR_INVALID, "%s lacks a factor for each of %d pairs", TENSOR_TEXT(factors),
                              (int)rope_pairs(&params));
    }
    return require_rows_of(factors, GGML_TYPE_F32);
}

static struct ggml_tensor rope_draft(enum ggml_op op, struct ggml_tensor *a, struct ggml_tensor *b,
                                     struct ggml_tensor *c, struct rope_params params, const int *sections,
                                     int n_ctx_orig, float beta_fast, float beta_slow) {
    if (sections) memcpy(params.sections, sections, sizeof params.sections);
    if (params.ext_factor != 0 && n_ctx_orig > 0 && beta_fast > 0 && beta_slow > 0) {
        float ramp[2];
        ggml_rope_yarn_corr_dims(params.n_dims, n_ctx_orig, params.freq_base, beta_fast, beta_slow, ramp);
        params.yarn_low = ramp[0];
        params.yarn_high = fmaxf(ramp[1], ramp[0] + MIN_YARN_RAMP);
    }
    struct ggml_tensor draft = op_draft(op, a, b, c);
    memcpy(draft.op_params, &params, sizeof params);
    return draft;
}

#define DEFINE_ROPE(suffix, op, in_place)                                                                              \
    struct ggml_tensor *ggml_rope_multi##suffix(                                                                       \
        struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, struct ggml_tensor *c, int n_dims,     \
        int sections[GGML_MROPE_SECTIONS], int mode, int n_ctx_orig, float freq_base, float freq_scale,                \
        float ext_factor, float attn_factor, float beta_fast, float beta_slow) {                                       \
        const struct rope_params params = {                                                                            \
            n_dims, mode, freq_base, freq_scale, ext_factor, .attn_factor = attn_factor};                              \
        return op_finish_widened(ctx, rope_draft(op, a, b, c, params, sections, n_ctx_orig, beta_fast, beta_slow),     \
                                 in_place);                                                                            \
    }                                                                                                                  \
    struct ggml_tensor *ggml_rope_ext##suffix(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,  \
                                              struct ggml_tensor *c, int n_dims, int mode, int n_ctx_orig,             \
                                              float freq_base, float freq_scale, float ext_factor, float attn_factor,  \
                                              float beta_fast, float beta_slow) {                                      \
        return ggml_rope_multi##suffix(ctx, a, b, c, n_dims, NULL, mode, n_ctx_orig, freq_base, freq_scale,            \
                                       ext_factor, attn_factor, beta_fast, beta_slow);                                 \
    }

DEFINE_ROPE(, GGML_OP_ROPE, false)
DEFINE_ROPE(_inplace, GGML_OP_ROPE, true)
DEFINE_ROPE(_back, GGML_OP_ROPE_BACK, false)

struct ggml_tensor *ggml_rope(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int n_dims,
                              int mode) {
    return ggml_rope_ext(ctx, a, b, NULL, n_dims, mode, 0, DEFAULT_FREQ_BASE, 1, 0, 1, 0, 0);
}

struct ggml_tensor *ggml_rope_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                      int n_dims, int mode) {
    return ggml_rope_ext_inplace(ctx, a, b, NULL, n_dims, mode, 0, DEFAULT_FREQ_BASE, 1, 0, 1, 0, 0);
}
