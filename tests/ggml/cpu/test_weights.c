/* Packed weights, products at the limits of their integers, and the profile. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/kernels.h"
#include "quant/blocks.h"
#include "support/random_blocks.h"

enum { COLUMNS = 512, ROWS = 70, MAX_TOKENS = 11 };

static struct ggml_context *new_context(bool no_alloc) {
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 4 << 20, .no_alloc = no_alloc});
    assert_ok(ctx);
    return ctx;
}

static void packed_tensors_return_what_was_set_in_any_pieces(void **state) {
    (void)state;
    struct test_rng rng = {11};
    for (int type = 0; type < GGML_TYPE_COUNT; type++) {
        if (!cpu_kernels()->weights[type].unit) continue;
        struct ggml_context *ctx = new_context(true);
        struct ggml_tensor *tensor = ggml_new_tensor_3d(ctx, type, ggml_is_quantized(type) ? COLUMNS : 33, ROWS, 2);
        ggml_backend_buffer_t buffer =
            ggml_backend_alloc_ctx_tensors_from_buft(ctx, ggml_backend_cpu_packed_buffer_type());
        const size_t size = ggml_nbytes(tensor);
        char *stored = malloc(size), *read = malloc(size);
        assert_ok(buffer && stored && read);
        for (size_t i = 0; i < size; i++) stored[i] = (char)test_random(&rng);

        for (size_t at = 0, piece; at < size; at += piece) {
            piece = 1 + test_random_below(&rng, size - at);
            ggml_backend_tensor_set(tensor, stored + at, at, piece);
        }
        for (size_t at = 0, piece; at < size; at += piece) {
            piece = 1 + test_random_below(&rng, size - at);
            ggml_backend_tensor_get(tensor, read + at, at, piece);
        }
        if (memcmp(stored, read, size) != 0) test_fail("%s changed in the packed buffer", ggml_type_name(type));
        free(stored);
        free(read);
        ggml_backend_buffer_free(buffer);
        ggml_free(ctx);
    }
}

static const float *multiply(struct ggml_context *ctx, struct ggml_tensor *weights, int n_tokens, float input) {
    struct ggml_tensor *x = ggml_new_tensor_2d(ctx, GGML_TYPE_F32, COLUMNS, n_tokens);
    struct ggml_tensor *product = ggml_mul_mat(ctx, weights, x);
    assert_ok(product);
    for (int i = 0; i < COLUMNS * n_tokens; i++) ((float *)x->data)[i] = input;
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    ggml_build_forward_expand(graph, product);
    assert_ok(ggml_graph_compute_with_ctx(ctx, graph, 1) == GGML_STATUS_SUCCESS);
    return product->data;
}

/* The types with the largest codes, and where their F16 scales lie. */
static const struct extreme {
    enum ggml_type type;
    size_t scales_at, n_scales;
} extremes[] = {
    {GGML_TYPE_Q4_0, 0, 1}, {GGML_TYPE_Q4_1, 0, 2},   {GGML_TYPE_Q5_0, 0, 1},
    {GGML_TYPE_Q5_1, 0, 2}, {GGML_TYPE_Q8_0, 0, 1},   {GGML_TYPE_Q4_K, 0, 2},
    {GGML_TYPE_Q5_K, 0, 2}, {GGML_TYPE_IQ4_XS, 0, 1}, {GGML_TYPE_Q6_K, offsetof(struct block_q6_k, scale), 1},
};

/* Equal bytes make every code extreme at once, and equal inputs all round to 127 or -127. */
static void check_extreme(const struct extreme *row, int byte, int n_tokens, float input) {
    struct ggml_context *ctx = new_context(false);
    struct ggml_tensor *weights = ggml_new_tensor_2d(ctx, row->type, COLUMNS, 1);
    assert_ok(weights);
    char *bytes = memset(weights->data, byte, ggml_nbytes(weights));
    const ggml_fp16_t scales[] = {ggml_fp32_to_fp16(1), ggml_fp32_to_fp16(0.5F)};
    for (size_t at = row->scales_at; at < ggml_nbytes(weights); at += ggml_type_size(row->type)) {
        memcpy(bytes + at, scales, row->n_scales * sizeof *scales);
    }
    float values[COLUMNS];
    double want = 0;
    ggml_get_type_traits(row->type)->to_float(bytes, values, COLUMNS);
    for (int i = 0; i < COLUMNS; i++) want += values[i] * input;
    const float got = multiply(ctx, weights, n_tokens, input)[n_tokens - 1];
    if (!(fabs(got - want) <= 1e-5 * fabs(want))) {
        test_fail("%s of %#x on %s: got %g, want %g", ggml_type_name(row->type), byte, ggml_cpu_isa_name(), got, want);
    }
    ggml_free(ctx);
}

static void extreme_codes_never_saturate(void **state) {
    (void)state;
    static const int bytes[] = {0x00, 0x7F, 0x80, 0xFF};
    for (size_t level = 0; cpu_kernels_at(level, (struct cpu_kernels *)cpu_kernels()); level++) {
        for (const struct extreme *row = extremes; row < extremes + GGML_COUNTOF(extremes); row++) {
            for (size_t i = 0; i < GGML_COUNTOF(bytes); i++) {
                for (int n = 1; n <= MAX_TOKENS; n++) check_extreme(row, bytes[i], n, n % 3 ? 1 : -1);
            }
        }
    }
}

static void the_profile_counts_products_by_type(void **state) {
    (void)state;
    struct ggml_context *ctx = new_context(false);
    struct ggml_tensor *weights = ggml_new_tensor_2d(ctx, GGML_TYPE_Q8_0, COLUMNS, ROWS);
    assert_ok(weights);
    test_random_blocks(&(struct test_rng){1}, weights->type, weights->data, ggml_nelements(weights));
    ggml_cpu_profile_enable(true);
    multiply(ctx, weights, 1, 1);
    multiply(ctx, weights, 2, 1);
    struct ggml_cpu_profile_row rows[2];
    assert_int_equal(ggml_cpu_profile_read(rows, 2), 1);
    ggml_cpu_profile_enable(false);
    assert_string_equal(rows[0].name, "mul_mat q8_0");
    assert_int_equal(rows[0].calls, 2);
    assert_int_equal(rows[0].multiply_adds, 3 * COLUMNS * ROWS);
    assert_int_equal(rows[0].bytes, 2 * ROWS * COLUMNS / 32 * 34 + 3 * (COLUMNS + ROWS) * sizeof(float));
    ggml_free(ctx);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packed_tensors_return_what_was_set_in_any_pieces),
        cmocka_unit_test(extreme_codes_never_saturate),
        cmocka_unit_test(the_profile_counts_products_by_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
