#include "train/gradients.h"

#include "ops/rules.h"
#include "ops/windows.h"

#define GRADIENT(name)                                                                                                 \
    static struct ggml_tensor *name##_gradient(struct ggml_context *ctx, struct ggml_tensor *node,                     \
                                               struct ggml_tensor *g, int k)

static struct ggml_tensor *summed_to(struct ggml_context *ctx, struct ggml_tensor *g, struct ggml_tensor *shape) {
    return ggml_are_same_shape(g, shape) ? g : ggml_repeat_back(ctx, g, shape);
}

static struct ggml_tensor *block_of(struct ggml_context *ctx, struct ggml_tensor *g, const struct ggml_tensor *shape,
                                    size_t offset) {
    return ggml_view_4d(ctx, g, shape->ne[0], shape->ne[1], shape->ne[2], shape->ne[3], g->nb[1], g->nb[2], g->nb[3],
                        offset);
}

static struct ggml_tensor *refuse_operand(struct ggml_context *ctx, const struct ggml_tensor *node, int k) {
    ggml_set_error(GGML_ERROR_UNSUPPORTED, "operand %d has no gradient", k + 1);
    return op_refuse(ctx, node->op);
}

/* The op of `node`, with its parameters, as `op` of other operands. */
static struct ggml_tensor draft_like(const struct ggml_tensor *node, enum ggml_op op, struct ggml_tensor *a,
                                     struct ggml_tensor *b, struct ggml_tensor *c) {
    struct ggml_tensor draft = op_draft(op, a, b, c);
    memcpy(draft.op_params, node->op_params, sizeof draft.op_params);
    return draft;
}

/* Layout */

GRADIENT(copy) { return ggml_reshape(ctx, g, node->src[k]); }

GRADIENT(permute) {
    GGML_UNUSED(k);
    int back[GGML_MAX_DIMS];
    for (int dim = 0; dim < GGML_MAX_DIMS; dim++) back[node->op_params[dim]] = dim;
    return ggml_permute(ctx, g, back[0], back[1], back[2], back[3]);
}

/* This is the gradient of the tensor that owns the memory, which a view may reach beyond its operand. */
GRADIENT(view) {
    GGML_UNUSED(k);
    return ggml_acc(ctx, ggml_fill(ctx, node->view_src, 0), g, node->nb[1], node->nb[2], node->nb[3], node->view_offs);
}

GRADIENT(concat) {
    const int dim = concat_params_of(node).dim;
    return block_of(ctx, g, node->src[k], k * node->src[0]->ne[dim] * g->nb[dim]);
}

GRADIENT(shift) {
    const struct shift_params params = shift_params_of(node);
    const int32_t *start = params.start;
    if (node->op == GGML_OP_REPEAT) return summed_to(ctx, g, node->src[k]);
    if (node->op == GGML_OP_ROLL) return ggml_roll(ctx, g, -start[0], -start[1], -start[2], -start[3]);
    if (params.edge != EDGE_ZERO) return refuse_operand(ctx, node, k);
    return block_of(ctx, g, node->src[k],
                    start[0] * g->nb[0] + start[1] * g->nb[1] + start[2] * g->nb[2] + start[3] * g->nb[3]);
}

GRADIENT(region) {
    const struct region_params at = region_params_of(node);
    const int64_t *ne = node->src[1]->ne;
    if (k == 1) return ggml_view_4d(ctx, g, ne[0], ne[1], ne[2], ne[3], at.nb1, at.nb2, at.nb3, at.offset);
    return node->op == GGML_OP_ACC
               ? g
               : ggml_set(ctx, g, ggml_fill(ctx, node->src[1], 0), at.nb1, at.nb2, at.nb3, at.offset);
}

GRADIENT(band) {
    GGML_UNUSED(k);
    struct ggml_tensor draft = op_draft(GGML_OP_TRI, g, NULL, NULL);
    OP_SET_PARAMS(&draft, band_params, band_params_of(node).low, band_params_of(node).high, 0);
    return op_finish(ctx, draft);
}

GRADIENT(get_rows) { return ggml_get_rows_back(ctx, g, node->src[1], node->src[k]); }

/* Arithmetic and rows */

GRADIENT(add) {
    struct ggml_tensor *sum = summed_to(ctx, g, node->src[k]);
    return node->op == GGML_OP_SUB && k == 1 ? ggml_neg(ctx, sum) : sum;
}

GRADIENT(mul) { return summed_to(ctx, ggml_mul(ctx, g, node->src[1 - k]), node->src[k]); }

GRADIENT(div) {
    struct ggml_tensor *quotient = ggml_div(ctx, g, node->src[1]);
    return k == 0 ? quotient : ggml_neg(ctx, summed_to(ctx, ggml_mul(ctx, quotient, node), node->src[1]));
}

GRADIENT(scale) {
    GGML_UNUSED(k);
    return ggml_scale(ctx, g, scale_params_of(node).scale);
}

GRADIENT(sum) {
    return ggml_repeat(ctx, node->op == GGML_OP_MEAN ? ggml_scale(ctx, g, 1 / (float)node->src[k]->ne[0]) : g,
                       node->src[k]);
}

GRADIENT(cumsum) {
    GGML_UNUSED(node);
    GGML_UNUSED(k);
    return ggml_add(ctx, ggml_sub(ctx, g, ggml_cumsum(ctx, g)), ggml_sum_rows(ctx, g));
}

GRADIENT(rms_norm) { return ggml_rms_norm_back(ctx, g, node->src[k], norm_params_of(node).eps); }

static struct ggml_tensor *centred(struct ggml_context *ctx, struct ggml_tensor *x) {
    return ggml_sub(ctx, x, ggml_mean(ctx, x));
}

GRADIENT(norm) {
    return centred(ctx, ggml_rms_norm_back(ctx, g, centred(ctx, node->src[k]), norm_params_of(node).eps));
}

/* A row that is shorter than eps is only scaled. */
GRADIENT(l2_norm) {
    const float eps = norm_params_of(node).eps;
    struct ggml_tensor *excess =
        ggml_relu(ctx, ggml_scale_bias(ctx, ggml_sqrt(ctx, ggml_sum_rows(ctx, ggml_sqr(ctx, node->src[k]))), 1, -eps));
    struct ggml_tensor *along = ggml_mul(ctx, ggml_sum_rows(ctx, ggml_mul(ctx, g, node)), ggml_step(ctx, excess));
    return ggml_div(ctx, ggml_sub(ctx, g, ggml_mul(ctx, node, along)), ggml_scale_bias(ctx, excess, 1, eps));
}

GRADIENT(soft_max) {
    return k == 0 ? ggml_soft_max_ext_back(ctx, g, node, score_params_of(node).scale, 0) : refuse_operand(ctx, node, k);
}

GRADIENT(cross_entropy) {
    return k == 0 ? ggml_cross_entropy_loss_back(ctx, g, node->src[0], node->src[1]) : refuse_operand(ctx, node, k);
}

GRADIENT(rope) {
    if (k > 0) return refuse_operand(ctx, node, k);
    return op_finish(ctx, draft_like(node, node->op == GGML_OP_ROPE ? GGML_OP_ROPE_BACK : GGML_OP_ROPE, g, node->src[1],
                                     node->src[2]));
}

/* Products and windows */

GRADIENT(mul_mat) {
    struct ggml_tensor *a = node->src[0], *b = node->src[1];
    if (k == 1) return ggml_out_prod(ctx, a, ggml_transpose(ctx, g));
    /* Neighbouring matrices that share one of `a` become one, which sums over them. */
    const int64_t n_rows = b->ne[1] * b->ne[2] / a->ne[2], size = a->ne[0] * a->ne[1] * a->ne[2];
    struct ggml_tensor *sums =
        ggml_out_prod(ctx, ggml_reshape_4d(ctx, op_contiguous(ctx, b), b->ne[0], n_rows, a->ne[2], b->ne[3]),
                      ggml_reshape_4d(ctx, g, g->ne[0], n_rows, a->ne[2], b->ne[3]));
    if (a->ne[3] == b->ne[3]) return sums;
    struct ggml_tensor shape = {.ne = {size, 1, a->ne[3], 1}};
    return ggml_reshape(
        ctx, ggml_repeat_back(ctx, ggml_reshape_3d(ctx, sums, size, b->ne[3] / a->ne[3], a->ne[3]), &shape), a);
}

/* For the kernel, the patches are a signal with a channel for each pixel, and `g` its filters of one tap. */
GRADIENT(conv) {
    struct ggml_tensor *kernel = node->src[0], *input = node->src[1];
    const struct window_params params = window_params_of(node);
    if (k == 1) return op_conv_transposed(ctx, kernel, g, input->ne, params);
    const struct planes out = planes_of(g, params.is_2d);
    const int64_t plane = out.ne[0] * out.ne[1], n_pixels = plane * out.ne[3];
    struct ggml_tensor *patches = ggml_reshape_2d(ctx, op_windows(ctx, GGML_OP_IM2COL, kernel, input, params),
                                                  ggml_nelements(kernel) / out.ne[2], n_pixels);
    struct ggml_tensor *filters =
        ggml_cont(ctx, ggml_permute(ctx, ggml_reshape_3d(ctx, g, plane, out.ne[2], out.ne[3]), 0, 2, 1, 3));
    return ggml_reshape(ctx, ggml_conv_1d(ctx, ggml_reshape_3d(ctx, filters, 1, n_pixels, out.ne[2]), patches, 1, 0, 1),
                        kernel);
}

/* Each channel of each image is taken as an image of its own. */
GRADIENT(depthwise) {
    struct window_params params = window_params_of(node);
    const struct planes taps = planes_of(node->src[0], params.is_2d), image = planes_of(node->src[1], params.is_2d),
                        out = planes_of(g, params.is_2d);
    const int64_t n_taps = taps.ne[0] * taps.ne[1], plane = out.ne[0] * out.ne[1],
                  ne[] = {image.ne[0], image.ne[1], 1, image.ne[2] * image.ne[3]};
    params.is_2d = true;
    struct ggml_tensor *kernel = ggml_reshape_4d(ctx, node->src[0], taps.ne[0], taps.ne[1], 1, taps.ne[3]);
    struct ggml_tensor *filters = ggml_reshape_3d(ctx, kernel, n_taps, 1, taps.ne[3]);
    struct ggml_tensor *pixels = ggml_reshape_4d(ctx, g, 1, plane, out.ne[2], out.ne[3]);
    struct ggml_tensor *gradient;
    if (k == 0) {
        struct ggml_tensor *patches = op_windows(ctx, GGML_OP_IM2COL, kernel,
                                                 ggml_cont_4d(ctx, node->src[1], ne[0], ne[1], ne[2], ne[3]), params);
        gradient = ggml_repeat_back(
            ctx, ggml_mul(ctx, ggml_reshape_4d(ctx, patches, n_taps, plane, out.ne[2], out.ne[3]), pixels), filters);
    } else {
        struct ggml_tensor *patches =
            ggml_mul(ctx, ggml_repeat_4d(ctx, pixels, n_taps, plane, out.ne[2], out.ne[3]), filters);
        gradient = op_scatter_patches(ctx, ggml_reshape_4d(ctx, patches, n_taps, out.ne[0], out.ne[1], ne[3]), kernel,
                                      ne, params);
    }
    return ggml_reshape(ctx, gradient, node->src[k]);
}

GRADIENT(im2col) { return op_scatter_patches(ctx, g, node->src[0], node->src[k]->ne, window_params_of(node)); }

GRADIENT(im2col_back) {
    GGML_UNUSED(k);
    return op_windows(ctx, GGML_OP_IM2COL, node->src[1], g, window_params_of(node));
}

GRADIENT(pooling) {
    const struct pooling_params params = pooling_params_of(node);
    if (node->op == GGML_OP_POOL_1D && params.kind == GGML_OP_POOL_AVG) { /* its windows do not count their padding */
        struct ggml_tensor *ones = ggml_fill(ctx, node->src[k], 1);
        g = ggml_div(ctx, g, op_finish(ctx, draft_like(node, GGML_OP_POOL_2D, ones, NULL, NULL)));
    }
    return op_finish(ctx, draft_like(node, GGML_OP_POOL_2D_BACK, g, node->src[k], NULL));
}

enum { FIRST = 1, SECOND = 2 };

static const struct gradient_info gradients[GGML_OP_COUNT] = {
    [GGML_OP_DUP] = {copy_gradient},
    [GGML_OP_CONT] = {copy_gradient},
    [GGML_OP_CPY] = {copy_gradient, SECOND},
    [GGML_OP_RESHAPE] = {copy_gradient},
    [GGML_OP_VIEW] = {view_gradient},
    [GGML_OP_PERMUTE] = {permute_gradient},
    [GGML_OP_TRANSPOSE] = {permute_gradient},
    [GGML_OP_CONCAT] = {concat_gradient},
    [GGML_OP_REPEAT] = {shift_gradient},
    [GGML_OP_PAD] = {shift_gradient},
    [GGML_OP_ROLL] = {shift_gradient},
    [GGML_OP_SET] = {region_gradient},
    [GGML_OP_ACC] = {region_gradient},
    [GGML_OP_DIAG_MASK_INF] = {band_gradient},
    [GGML_OP_DIAG_MASK_ZERO] = {band_gradient},
    [GGML_OP_TRI] = {band_gradient},
    [GGML_OP_GET_ROWS] = {get_rows_gradient},
    [GGML_OP_FILL] = {NULL, FIRST},
    [GGML_OP_ADD] = {add_gradient},
    [GGML_OP_SUB] = {add_gradient},
    [GGML_OP_MUL] = {mul_gradient},
    [GGML_OP_DIV] = {div_gradient},
    [GGML_OP_SCALE] = {scale_gradient},
    [GGML_OP_UNARY] = {unary_gradient},
    [GGML_OP_GLU] = {glu_gradient},
    [GGML_OP_SQR] = {function_gradient},
    [GGML_OP_SQRT] = {function_gradient},
    [GGML_OP_LOG] = {function_gradient},
    [GGML_OP_SIN] = {function_gradient},
    [GGML_OP_COS] = {function_gradient},
    [GGML_OP_LEAKY_RELU] = {function_gradient},
    [GGML_OP_SUM] = {sum_gradient},
    [GGML_OP_SUM_ROWS] = {sum_gradient},
    [GGML_OP_MEAN] = {sum_gradient},
    [GGML_OP_REPEAT_BACK] = {sum_gradient},
    [GGML_OP_CUMSUM] = {cumsum_gradient},
    [GGML_OP_NORM] = {norm_gradient},
    [GGML_OP_RMS_NORM] = {rms_norm_gradient},
    [GGML_OP_L2_NORM] = {l2_norm_gradient},
    [GGML_OP_SOFT_MAX] = {soft_max_gradient},
    [GGML_OP_CROSS_ENTROPY_LOSS] = {cross_entropy_gradient},
    [GGML_OP_ROPE] = {rope_gradient},
    [GGML_OP_ROPE_BACK] = {rope_gradient},
    [GGML_OP_MUL_MAT] = {mul_mat_gradient},
    [GGML_OP_CONV_2D] = {conv_gradient},
    [GGML_OP_CONV_2D_DW] = {depthwise_gradient},
    [GGML_OP_IM2COL] = {im2col_gradient, FIRST},
    [GGML_OP_IM2COL_BACK] = {im2col_back_gradient, SECOND},
    [GGML_OP_POOL_1D] = {pooling_gradient},
    [GGML_OP_POOL_2D] = {pooling_gradient},
};

const struct gradient_info *gradient_info_of(enum ggml_op op) { return &gradients[op]; }
