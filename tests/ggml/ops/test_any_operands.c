/* Random shapes and arguments, most of them wrong: an op is refused with a message, or it computes. Sanitizers watch.
 */
#include "support/test.h"

#include <string.h>

enum { N_OPS = 32, N_ROUNDS = 400 };

static struct ggml_tensor *random_tensor(struct ggml_context *ctx, struct test_rng *rng) {
    static const int64_t sizes[] = {0, 1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 5};
    int64_t ne[GGML_MAX_DIMS];
    for (int dim = 0; dim < GGML_MAX_DIMS; dim++) ne[dim] = sizes[test_random_below(rng, GGML_COUNTOF(sizes))];
    struct ggml_tensor *tensor = ggml_set_f32(
        ggml_new_tensor(ctx, test_random_below(rng, 8) ? GGML_TYPE_F32 : GGML_TYPE_F16, GGML_MAX_DIMS, ne), 1);
    const size_t kind = test_random_below(rng, 16);
    return kind == 0 ? NULL : kind == 1 ? ggml_transpose(ctx, tensor) : tensor;
}

static struct ggml_tensor *states_for(struct ggml_context *ctx, const struct ggml_tensor *a, int ne1, int ne2) {
    return ggml_set_zero(ggml_new_tensor_3d(ctx, GGML_TYPE_F32, a ? a->ne[0] * a->ne[0] * a->ne[1] : 1, ne1, ne2));
}

static struct ggml_tensor *build(struct ggml_context *ctx, int op, struct ggml_tensor *a, struct ggml_tensor *b,
                                 const int *p) {
    switch (op) {
    case 0: return ggml_conv_2d(ctx, a, b, p[0], 1, p[1], p[2], p[3], 1);
    case 1: return ggml_conv_2d_dw(ctx, a, b, 1, p[0], p[1], p[2], 1, p[3]);
    case 2: return ggml_conv_1d(ctx, a, b, p[0], p[1], p[2]);
    case 3: return ggml_conv_transpose_1d(ctx, a, b, p[0], p[1], p[2]);
    case 4: return ggml_conv_transpose_2d_p0(ctx, a, b, p[0]);
    case 5: return ggml_im2col(ctx, a, b, p[0], 1, p[1], p[2], 1, 1, p[3] % 2, GGML_TYPE_F16);
    case 6: return ggml_pool_1d(ctx, a, p[0], p[1], p[2], p[3]);
    case 7: return ggml_pool_2d(ctx, a, p[0] % 2, p[1], 2, 1, p[2], (float)p[3] / 2, 0.5F);
    case 8: return ggml_interpolate(ctx, a, p[0], p[1], p[2], 1, p[3]);
    case 9: return ggml_pad_ext(ctx, a, p[0], p[1], 0, p[2], p[3], 0, 0, 1);
    case 10: return ggml_pad_circular(ctx, a, p[0], p[1], p[2], p[3]);
    case 11: return ggml_pad_reflect_1d(ctx, a, p[0], p[1]);
    case 12: return ggml_roll(ctx, a, p[0], p[1], p[2], p[3]);
    case 13: return ggml_repeat(ctx, a, b);
    case 14: return ggml_repeat_back(ctx, a, b);
    case 15: return ggml_acc(ctx, a, b, 4 * p[0], 4 * p[1], 4 * p[2], 4 * p[3]);
    case 16: return ggml_group_norm(ctx, a, p[0], 1e-5F);
    case 17: return ggml_soft_max_ext(ctx, a, b, 1, (float)p[0]);
    case 18: return ggml_flash_attn_ext(ctx, a, b, b, p[0] ? NULL : a, 1, 0, 0);
    case 19: return ggml_win_unpart(ctx, ggml_win_part(ctx, a, p[0]), p[1], p[2], p[0]);
    case 20: return ggml_get_rel_pos(ctx, a, p[0], p[1]);
    case 21: return ggml_timestep_embedding(ctx, a, p[0], p[1]);
    case 22: return ggml_cross_entropy_loss(ctx, a, p[0] ? a : b);
    case 23: return ggml_sum(ctx, ggml_mean(ctx, a));
    case 24: return ggml_out_prod(ctx, a, b);
    case 25: return ggml_argmax(ctx, a);
    case 26: return ggml_solve_tri(ctx, a, p[0] ? a : b, p[1] > 0, p[2] > 0, p[3] > 0);
    case 27: return ggml_concat(ctx, a, p[0] ? a : b, p[1]);
    case 28: return ggml_gated_linear_attn(ctx, a, a, a, p[0] ? a : b, states_for(ctx, a, p[1], 1), 1);
    case 29: return ggml_rwkv_wkv7(ctx, a, a, a, a, a, p[0] ? a : b, states_for(ctx, a, p[1], 1));
    case 30:
        return ggml_gated_delta_net(ctx, a, p[0] ? a : b, a, a, ggml_sum_rows(ctx, a), states_for(ctx, a, p[1], p[2]));
    default: return ggml_arange(ctx, (float)p[0], (float)p[1], (float)p[2]);
    }
}

static void an_op_is_refused_or_computes(void **state) {
    (void)state;
    ggml_backend_t backend = ggml_backend_cpu_init();
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 20});
    for (int op = 0; op < N_OPS; op++) {
        struct test_rng rng = {op + 1};
        int n_computed = 0;
        for (int round = 0; round < N_ROUNDS; round++) {
            ggml_reset(ctx);
            int p[4];
            for (int i = 0; i < 4; i++) p[i] = test_random_below(&rng, 2) ? 1 : (int)test_random_below(&rng, 5) - 1;
            struct ggml_tensor *a = random_tensor(ctx, &rng), *b = random_tensor(ctx, &rng),
                               *result = build(ctx, op, a, b, p);
            struct ggml_cgraph *graph = ggml_new_graph_custom(ctx, 32, false);
            ggml_build_forward_expand(graph, result);
            const bool computed = ggml_backend_graph_compute(backend, graph) == GGML_STATUS_SUCCESS;
            if (result ? !computed : !ggml_context_error(ctx))
                test_fail("op %d, round %d: %s", op, round, ggml_last_error()->message);
            n_computed += computed;
        }
        if (n_computed == 0 || n_computed == N_ROUNDS) test_fail("op %d computed %d times", op, n_computed);
    }
    ggml_free(ctx);
    ggml_backend_free(backend);
}

static void pieces_move_by_their_strides(void **state) {
    (void)state;
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 10});
    struct ggml_tensor *bytes = ggml_set_i32(ggml_new_tensor_1d(ctx, GGML_TYPE_I8, 8), '.');
    ggml_backend_tensor_set_2d(bytes, "ab-cd", 1, 2, 2, 4, 3);
    assert_memory_equal(bytes->data, ".ab..cd.", 8);
    char out[] = "---";
    ggml_backend_tensor_get_2d(bytes, out, 2, 1, 2, 4, 2);
    assert_string_equal(out, "b-d");
    ggml_backend_tensor_set_2d(bytes, "abcdef", 1, 2, 3, 4, 2);
    assert_error(GGML_ERROR_INVALID, "reach past");
    ggml_free(ctx);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_op_is_refused_or_computes),
                                       cmocka_unit_test(pieces_move_by_their_strides)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
