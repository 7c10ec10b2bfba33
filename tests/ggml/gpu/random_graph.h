/* Seeded graphs that invite fusion, in-place writes and the reuse of memory. */
#pragma once

#include "support/test.h"

enum { RANDOM_WIDTH = 32, RANDOM_ROWS = 3, RANDOM_POOL = 4 };

static inline struct ggml_tensor *random_node(struct ggml_context *ctx, struct test_rng *rng, struct ggml_tensor *a,
                                              struct ggml_tensor *b) {
    switch (test_random_below(rng, 12)) {
    case 0: return ggml_add(ctx, a, b);
    case 1: return ggml_sub(ctx, b, a);
    case 2: return ggml_mul(ctx, a, ggml_new_tensor_1d(ctx, GGML_TYPE_F32, RANDOM_WIDTH));
    case 3: return ggml_tanh(ctx, a);
    case 4: return ggml_swiglu_split(ctx, b, a);
    case 5: return ggml_rms_norm(ctx, a, 0.1F);
    case 6: return ggml_add(ctx, a, ggml_view_1d(ctx, b, RANDOM_WIDTH, b->nb[1]));
    case 7: return ggml_add_inplace(ctx, ggml_neg(ctx, a), b);
    case 8: return ggml_swiglu(ctx, ggml_concat(ctx, a, b, 0));
    default:
        return ggml_scale(ctx, ggml_mul_mat(ctx, ggml_new_tensor_2d(ctx, GGML_TYPE_F32, RANDOM_WIDTH, RANDOM_WIDTH), a),
                          0.25F);
    }
}

/* A few values are alive at a time, and each step replaces one of them. Returns their sum.
 * With a graph, the steps join it in the order in which they were made. */
static inline struct ggml_tensor *random_graph(struct ggml_context *ctx, struct ggml_cgraph *graph, uint64_t seed,
                                               int n_steps) {
    struct test_rng rng = {seed};
    struct ggml_tensor *alive[RANDOM_POOL];
    for (int i = 0; i < RANDOM_POOL; i++) alive[i] = ggml_new_tensor_2d(ctx, GGML_TYPE_F32, RANDOM_WIDTH, RANDOM_ROWS);
    for (size_t step = 0, latest = 0; step < (size_t)n_steps; step++) {
        if (test_random_below(&rng, 2)) latest = test_random_below(&rng, RANDOM_POOL);
        alive[latest] = random_node(ctx, &rng, alive[latest], alive[test_random_below(&rng, RANDOM_POOL)]);
        if (graph) ggml_build_forward_expand(graph, alive[latest]);
    }
    for (int i = 1; i < RANDOM_POOL; i++) alive[0] = ggml_add(ctx, alive[0], alive[i]);
    return alive[0];
}
