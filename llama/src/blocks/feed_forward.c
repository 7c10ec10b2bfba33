#include "blocks/blocks.h"

#include <math.h>

#include "model/loader.h"
#include "model/model.h"

static const float CLAMPED_SILU_LIMIT = 7;

struct dense dense_load(struct loader *loader, const struct llama_model *model, const char *ending, int64_t n_ff) {
    const struct arch *arch = model->arch;
    const int64_t n_embd = model->shape.n_embd;
    char gate[GGML_MAX_NAME], up[GGML_MAX_NAME], down[GGML_MAX_NAME];
    snprintf(gate, sizeof gate, "ffn_gate%s", ending);
    snprintf(up, sizeof up, "ffn_up%s", ending);
    snprintf(down, sizeof down, "ffn_down%s", ending);

    struct dense dense = {0};
    if (arch->gate == GATE_IN_UP && !loader_has(loader, gate, "weight")) {
        dense.gate = linear_load_part(loader, up, n_embd, (struct part){0, n_ff, 2 * n_ff}, arch->needs_biases);
        dense.up = linear_load_part(loader, up, n_embd, (struct part){n_ff, n_ff, 2 * n_ff}, arch->needs_biases);
    } else {
        if (arch->gate != GATE_NONE) dense.gate = linear_load(loader, gate, n_embd, n_ff, arch->needs_biases);
        dense.up = linear_load(loader, up, n_embd, n_ff, arch->needs_biases);
    }
    if (loader_has(loader, "ffn.act", "scales")) dense.divisors = loader_vector(loader, "ffn.act", "scales", n_ff);
    dense.down = linear_load(loader, down, n_ff, n_embd, arch->needs_biases);
    return dense;
}

static struct ggml_tensor *clamped_silu(struct ggml_context *ctx, struct ggml_tensor *gate, struct ggml_tensor *up) {
    gate = ggml_gelu_quick(ctx, ggml_clamp(ctx, gate, -INFINITY, CLAMPED_SILU_LIMIT));
    return ggml_mul(ctx, gate,
                    ggml_scale_bias(ctx, ggml_clamp(ctx, up, -CLAMPED_SILU_LIMIT, CLAMPED_SILU_LIMIT), 1, 1));
}

struct ggml_tensor *activate(const struct builder *b, struct ggml_tensor *gate, struct ggml_tensor *up) {
    const struct arch *arch = b->model->arch;
    const bool is_exact = b->model->shape.exact_gelu;
    if (arch->gate == GATE_NONE) return is_exact ? ggml_gelu_erf(b->ctx, up) : ggml_gelu(b->ctx, up);
    if (arch->activation == ACTIVATION_CLAMPED_SILU) return clamped_silu(b->ctx, gate, up);
    const enum ggml_glu_op gelu = is_exact ? GGML_GLU_OP_GEGLU_ERF : GGML_GLU_OP_GEGLU;
    const enum ggml_glu_op unit = arch->activation == ACTIVATION_GELU ? gelu : GGML_GLU_OP_SWIGLU;
    return gate ? ggml_glu_split(b->ctx, gate, up, unit) : ggml_glu(b->ctx, up, unit, false);
}

struct ggml_tensor *dense_apply(const struct builder *b, const struct dense *dense, struct ggml_tensor *x) {
    struct ggml_tensor *gate = dense->gate.weight ? linear_apply(b, &dense->gate, x) : NULL;
    x = activate(b, gate, linear_apply(b, &dense->up, x));
    return linear_apply(b, &dense->down, dense->divisors ? ggml_div(b->ctx, x, dense->divisors) : x);
}

struct feed_forward feed_forward_load(struct loader *loader, const struct llama_model *model, int32_t block) {
    const struct shape *shape = &model->shape;
    const int64_t n_ff = shape->blocks[block].n_ff, n_ff_shared = shape->experts.n_ff_shared;
    if (!shape->blocks[block].has_experts) return (struct feed_forward){.dense = dense_load(loader, model, "", n_ff)};

    struct feed_forward ffn = {.experts = experts_load(loader, model, block)};
    if (n_ff_shared > 0 || loader_has(loader, "ffn_up_shexp", "weight")) {
        ffn.dense = dense_load(loader, model, "_shexp", n_ff_shared > 0 ? n_ff_shared : n_ff);
    } else if (shape->experts.beside_dense && loader_has(loader, "ffn_up", "weight")) {
        ffn.dense = dense_load(loader, model, "", n_ff);
    }
    if (ffn.dense.up.weight && loader_has(loader, "ffn_gate_inp_shexp", "weight")) {
        ffn.dense_gate = linear_load(loader, "ffn_gate_inp_shexp", shape->n_embd, 1, false);
    }
    return ffn;
}

struct ggml_tensor *feed_forward_apply(const struct builder *b, const struct feed_forward *ffn, struct ggml_tensor *x) {
    if (!ffn->experts.router.weight) return dense_apply(b, &ffn->dense, x);
    struct ggml_tensor *mixed = experts_apply(b, &ffn->experts, x, x);
    if (!ffn->dense.up.weight) return mixed;

    struct ggml_tensor *dense = dense_apply(b, &ffn->dense, x);
    if (ffn->dense_gate.weight)
        dense = ggml_mul(b->ctx, dense, ggml_sigmoid(b->ctx, linear_apply(b, &ffn->dense_gate, x)));
    return scaled(b, ggml_add(b->ctx, dense, mixed), b->model->shape.experts.beside_dense ? (float)M_SQRT1_2 : 1);
}
