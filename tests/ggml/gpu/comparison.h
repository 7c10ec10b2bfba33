/* Computes a graph with seeded leaves on a device and on the CPU, which the op suite checks. */
#pragma once

#include <math.h>
#include <stdlib.h>

#include "support/random_blocks.h"

/* Leaves of I32 get numbers below this, unless their `extra` points to their values. */
enum { N_EXPERTS = 5 };

/* As in the suite, a product's factors may be rounded to F16. */
#define F32_TOLERANCE 2e-5
#define F16_TOLERANCE 2e-3

typedef struct ggml_tensor *graph_builder(struct ggml_context *ctx, const void *spec);

/* The floats survive the rounding to bytes that a product with quantized weights may apply. */
static inline void fill_leaf(struct ggml_tensor *leaf, struct test_rng *rng) {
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
    ggml_backend_tensor_set(leaf, leaf->extra ? leaf->extra : bytes, 0, ggml_nbytes(leaf));
    free(bytes);
    free(values);
}

static inline float *compute_on(ggml_backend_dev_t device, graph_builder *build, const void *spec, int64_t *count) {
    ggml_backend_t backend = ggml_backend_dev_init(device, NULL);
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 20, .no_alloc = true});
    struct ggml_cgraph *graph = ggml_new_graph_custom(ctx, 512, false);
    struct ggml_tensor *result = build(ctx, spec);
    assert_ok(result);
    ggml_build_forward_expand(graph, result);
    ggml_gallocr_t allocator = ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend));
    assert_ok(ggml_gallocr_alloc_graph(allocator, graph));

    struct test_rng rng = {5};
    for (struct ggml_tensor *tensor = ggml_get_first_tensor(ctx); tensor; tensor = ggml_get_next_tensor(ctx, tensor)) {
        if (tensor->op == GGML_OP_NONE && tensor->data) fill_leaf(tensor, &rng);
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

static inline void assert_agrees_with_cpu(ggml_backend_dev_t device, graph_builder *build, const void *spec,
                                          double tolerance, const char *label) {
    int64_t count;
    float *want = compute_on(ggml_backend_dev_by_name("CPU"), build, spec, &count);
    float *got = compute_on(device, build, spec, &count);
    double squares = 0;
    for (int64_t i = 0; i < count; i++) squares += (double)want[i] * want[i];
    const double typical = sqrt(squares / (double)count);
    assert_true(typical > 0);
    for (int64_t i = 0; i < count; i++) {
        if (!(fabsf(got[i] - want[i]) <= tolerance * (fabsf(want[i]) + typical)))
            test_fail("%s: value %d is %.9g, want %.9g", label, (int)i, got[i], want[i]);
    }
    free(got);
    free(want);
}
