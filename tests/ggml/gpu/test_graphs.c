/* Graphs that are too large or too tangled for the op suite's formulas. The CPU, which the suite checks, is the
 * reference. */
#include <math.h>
#include <stdlib.h>

#include "random_graph.h"
#include "support/gpus.h"
#include "support/random_blocks.h"

enum { GRAPH_SIZE = 512, N_EXPERTS = 5 };

/* As in the suite, a product's factors may be rounded to F16. */
#define F32_TOLERANCE 2e-5
#define F16_TOLERANCE 2e-3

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
    {"attention of the widest heads", attention, GGML_TYPE_F16, {1024, 1024, 3, 70}, F16_TOLERANCE},
    {"attention of a prompt", attention, GGML_TYPE_F16, {64, 64, 50, 200}, F16_TOLERANCE},
    {"attention to a long context", attention, GGML_TYPE_F16, {64, 64, 1, 5000}, F16_TOLERANCE},
    {"more rows than a grid is wide", row_sums, GGML_TYPE_F32, {2, 66001}, F32_TOLERANCE},
    {"random graph", tangle, GGML_TYPE_F32, {1, 20}, F32_TOLERANCE},
    {"random graph", tangle, GGML_TYPE_F32, {2, 20}, F32_TOLERANCE},
};

/* The floats survive the rounding to bytes that a product with quantized weights may apply. */
static void fill(struct ggml_tensor *leaf, struct test_rng *rng) {
    const int64_t count = ggml_nelements(leaf);
    float *values = calloc(count, sizeof(float));
    void *bytes = calloc(count, sizeof(float));
    for (int64_t i = 0; i < count; i++) values[i] = i % 32 ? roundf(127 * test_random_float(rng)) / 128 : 127.0F / 128;
    if (leaf->type == GGML_TYPE_I32) {
        for (int64_t i = 0; i < count; i++) ((int32_t *)bytes)[i] = (int32_t)(values[i] * values[i] * (N_EXPERTS - 1));
    } else if (ggml_is_quantized(leaf->type)) {
        test_random_blocks(rng, leaf->type, bytes, count);
    } else {
        ggml_get_type_traits(leaf->type)->from_float_ref(values, bytes, count);
    }
    ggml_backend_tensor_set(leaf, bytes, 0, ggml_nbytes(leaf));
    free(bytes);
    free(values);
}

static float *compute(const struct graph_case *spec, ggml_backend_dev_t where, int64_t *count) {
    ggml_backend_t backend = ggml_backend_dev_init(where, NULL);
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 20, .no_alloc = true});
    struct ggml_cgraph *graph = ggml_new_graph_custom(ctx, GRAPH_SIZE, false);
    struct ggml_tensor *result = spec->build(ctx, spec);
    ggml_build_forward_expand(graph, result);
    ggml_gallocr_t allocator = ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend));
    assert_ok(ggml_gallocr_alloc_graph(allocator, graph));

    struct test_rng rng = {5};
    for (struct ggml_tensor *tensor = ggml_get_first_tensor(ctx); tensor; tensor = ggml_get_next_tensor(ctx, tensor)) {
        if (tensor->op == GGML_OP_NONE && tensor->data) fill(tensor, &rng);
    }
    assert_ok(ggml_backend_graph_compute(backend, graph) == GGML_STATUS_SUCCESS);
    *count = ggml_nelements(result);
    float *values = calloc(*count, sizeof(float));
    ggml_backend_tensor_get(result, values, 0, ggml_nbytes(result));
    ggml_gallocr_free(allocator);
    ggml_free(ctx);
    ggml_backend_free(backend);
    return values;
}

static void run_case(void **state) {
    const struct graph_case *spec = *state;
    int64_t count;
    float *want = compute(spec, ggml_backend_dev_by_name("CPU"), &count), *got = compute(spec, device, &count);
    double squares = 0;
    for (int64_t i = 0; i < count; i++) squares += (double)want[i] * want[i];
    const double typical = sqrt(squares / (double)count);
    assert_true(typical > 0);
    for (int64_t i = 0; i < count; i++) {
        if (!(fabsf(got[i] - want[i]) <= spec->tolerance * (fabsf(want[i]) + typical)))
            test_fail("value %d is %.9g, want %.9g", (int)i, got[i], want[i]);
    }
    free(got);
    free(want);
}

int main(int argc, char **argv) {
    struct CMUnitTest tests[GGML_COUNTOF(cases)];
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++)
        tests[i] = (struct CMUnitTest){cases[i].name, run_case, .initial_state = (void *)&cases[i]};
    return test_on_gpus(argc, argv, tests, GGML_COUNTOF(tests), &device);
}
