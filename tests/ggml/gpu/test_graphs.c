/* Graphs that are too large or too tangled for the op suite's formulas. The CPU, which the suite checks, is the
 * reference. */
#include <math.h>

#include "comparison.h"
#include "random_graph.h"
#include "support/gpus.h"

static ggml_backend_dev_t device;

struct graph_case {
    const char *name;
    struct ggml_tensor *(*build)(struct ggml_context *ctx, const struct graph_case *spec);
    enum ggml_type type;
    int64_t n[4];
    double tolerance;
};

static struct ggml_tensor *product(struct ggml_context *ctx, const struct graph_case *spec) {
    const int64_t *n = spec->n;
    struct ggml_tensor *x = ggml_new_tensor_2d(ctx, GGML_TYPE_F32, n[0], n[2]);
    x = ggml_mul_mat(ctx, ggml_new_tensor_2d(ctx, spec->type, n[0], n[1]), n[3] ? ggml_scale(ctx, x, (float)n[3]) : x);
    return ggml_add(ctx, x, ggml_new_tensor_1d(ctx, GGML_TYPE_F32, n[1]));
}

static struct ggml_tensor *gated_experts(struct ggml_context *ctx, const struct graph_case *spec) {
    const int64_t *n = spec->n;
    struct ggml_tensor *x = ggml_new_tensor_3d(ctx, GGML_TYPE_F32, n[0], 1, n[2]), *halves[2];
    struct ggml_tensor *ids = ggml_new_tensor_2d(ctx, GGML_TYPE_I32, 2, n[2]);
    for (int i = 0; i < 2; i++)
        halves[i] = ggml_mul_mat_id(ctx, ggml_new_tensor_3d(ctx, spec->type, n[0], n[1], N_EXPERTS), x, ids);
    return ggml_swiglu_split(ctx, halves[0], halves[1]);
}

static struct ggml_tensor *convolution(struct ggml_context *ctx, const struct graph_case *spec) {
    const int64_t *n = spec->n;
    struct ggml_tensor *kernel = ggml_new_tensor_4d(ctx, spec->type, 3, 3, n[0], n[1]);
    return ggml_conv_2d(ctx, kernel, ggml_new_tensor_4d(ctx, GGML_TYPE_F32, n[2], n[2], n[0], 2), 1, 1, 1, 1, 1, 1);
}

static struct ggml_tensor *filters(struct ggml_context *ctx, enum ggml_type type, int side, int64_t n2, int64_t n3) {
    return ggml_new_tensor_4d(ctx, type, side, side, n2, n3);
}

/* Down and up again with a skip, as in a U-Net. Biases and activations are fused, and memory is reused. */
static struct ggml_tensor *vision_network(struct ggml_context *ctx, const struct graph_case *spec) {
    const int64_t n_channels = spec->n[0];
    struct ggml_tensor *x = ggml_new_tensor_4d(ctx, GGML_TYPE_F32, spec->n[1], spec->n[2], 3, 2);
    x = ggml_conv_2d(ctx, filters(ctx, spec->type, 3, 3, n_channels), x, 1, 1, 1, 1, 1, 1);
    struct ggml_tensor *skip = ggml_relu(ctx, ggml_add(ctx, x, filters(ctx, GGML_TYPE_F32, 1, n_channels, 1)));
    x = ggml_pool_2d(ctx, skip, GGML_OP_POOL_MAX, 2, 2, 2, 2, 0, 0);
    x = ggml_conv_2d_dw_direct(ctx, filters(ctx, spec->type, 3, 1, n_channels), x, 1, 1, 1, 1, 1, 1);
    x = ggml_silu(ctx, ggml_group_norm(ctx, x, 2, 1e-5F));
    struct ggml_tensor *learned =
        ggml_conv_transpose_2d_p0(ctx, filters(ctx, spec->type, 2, n_channels, n_channels), x, 2);
    return ggml_add(ctx, ggml_add(ctx, learned, skip), ggml_upscale(ctx, x, 2, GGML_SCALE_MODE_BILINEAR));
}

static struct ggml_tensor *attention(struct ggml_context *ctx, const struct graph_case *spec) {
    const int64_t *n = spec->n;
    return ggml_flash_attn_ext(ctx, ggml_new_tensor_3d(ctx, GGML_TYPE_F32, n[0], n[2], 6),
                               ggml_new_tensor_3d(ctx, spec->type, n[0], n[3], 2),
                               ggml_new_tensor_3d(ctx, spec->type, n[1], n[3], 2), NULL, 4 / sqrtf((float)n[0]), 0, 0);
}

static struct ggml_tensor *row_sums(struct ggml_context *ctx, const struct graph_case *spec) {
    return ggml_sum_rows(ctx, ggml_new_tensor_2d(ctx, spec->type, spec->n[0], spec->n[1]));
}

static struct ggml_tensor *tangle(struct ggml_context *ctx, const struct graph_case *spec) {
    return random_graph(ctx, NULL, spec->n[0], (int)spec->n[1]);
}

static const struct graph_case cases[] = {
    {"product of a long row", product, GGML_TYPE_Q4_K, {14336, 7, 1}, F16_TOLERANCE},
    {"product of two tokens", product, GGML_TYPE_Q6_K, {2304, 7, 2}, F16_TOLERANCE},
    {"product in middling tiles", product, GGML_TYPE_Q8_0, {96, 131, 70}, F16_TOLERANCE},
    {"product in large tiles", product, GGML_TYPE_Q4_0, {64, 6200, 259}, F16_TOLERANCE},
    {"product of floats in large tiles", product, GGML_TYPE_F16, {19, 6200, 259}, F16_TOLERANCE},
    {"product of inputs beyond F16", product, GGML_TYPE_F16, {64, 70, 40, 1000000}, F16_TOLERANCE},
    {"product of experts for a token", gated_experts, GGML_TYPE_Q4_0, {64, 7, 1}, F16_TOLERANCE},
    {"product of experts for a prompt", gated_experts, GGML_TYPE_F16, {64, 70, 200}, F16_TOLERANCE},
    {"convolution in large tiles", convolution, GGML_TYPE_F32, {2, 130, 79}, F16_TOLERANCE},
    {"vision network", vision_network, GGML_TYPE_F32, {6, 14, 10}, F16_TOLERANCE},
    {"attention of the widest heads", attention, GGML_TYPE_F16, {1024, 1024, 3, 70}, F16_TOLERANCE},
    {"attention of a prompt", attention, GGML_TYPE_F16, {64, 64, 50, 200}, F16_TOLERANCE},
    {"attention to a long context", attention, GGML_TYPE_F16, {64, 64, 1, 5000}, F16_TOLERANCE},
    {"more rows than a grid is wide", row_sums, GGML_TYPE_F32, {2, 66001}, F32_TOLERANCE},
    {"random graph", tangle, GGML_TYPE_F32, {1, 20}, F32_TOLERANCE},
    {"random graph", tangle, GGML_TYPE_F32, {2, 20}, F32_TOLERANCE},
};

static struct ggml_tensor *build_case(struct ggml_context *ctx, const void *spec) {
    return ((const struct graph_case *)spec)->build(ctx, spec);
}

static void run_case(void **state) {
    const struct graph_case *spec = *state;
    assert_agrees_with_cpu(device, build_case, spec, spec->tolerance, spec->name);
}

int main(int argc, char **argv) {
    struct CMUnitTest tests[GGML_COUNTOF(cases)];
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++)
        tests[i] = (struct CMUnitTest){cases[i].name, run_case, .initial_state = (void *)&cases[i]};
    return test_on_gpus(argc, argv, tests, GGML_COUNTOF(tests), &device);
}
