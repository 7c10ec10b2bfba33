/* Mistakes in building a graph come back as errors, and leave the context usable. */
#include <string.h>

#include "support/test.h"
#include "util/text.h"

static void a_tensor_larger_than_its_context_is_refused(void **state) {
    (void)state;
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 10});
    assert_null(ggml_new_tensor_1d(ctx, GGML_TYPE_I8, 1 << 20));
    assert_error(GGML_ERROR_NO_MEMORY, "context");
    assert_non_null(ggml_context_error(ctx));
    ggml_reset(ctx);
    assert_ok(ggml_new_tensor_1d(ctx, GGML_TYPE_I8, 16));
    ggml_free(ctx);
}

static void the_first_wrong_shape_fails_the_compute(void **state) {
    (void)state;
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 20});
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    struct ggml_tensor *a = ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 3, 2),
                       *b = ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 4, 2);
    struct ggml_tensor *result = ggml_relu(ctx, ggml_add(ctx, ggml_mul_mat(ctx, a, b), a));
    assert_null(result);
    assert_error(GGML_ERROR_INVALID, "differ in the length of their rows");

    assert_null(ggml_concat(ctx, a, b, 1));
    assert_error(GGML_ERROR_INVALID, "may differ only in the joined dimension");
    ggml_build_forward_expand(graph, result);
    assert_int_not_equal(ggml_graph_compute_with_ctx(ctx, graph, 1), GGML_STATUS_SUCCESS);
    assert_error(GGML_ERROR_INVALID, "differ in the length of their rows");
    ggml_free(ctx);
}

static void a_choice_out_of_range_fails_the_compute(void **state) {
    (void)state;
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 20});
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    struct ggml_tensor *only = ggml_neg(ctx, ggml_new_f32(ctx, 1));
    assert_null(ggml_build_forward_select(graph, &only, 1, 1));
    assert_int_not_equal(ggml_graph_compute_with_ctx(ctx, graph, 1), GGML_STATUS_SUCCESS);
    assert_error(GGML_ERROR_INVALID, "cannot take number 1");
    ggml_free(ctx);
}

static void keep_line(enum ggml_log_level level, const char *text, void *lines) {
    (void)level;
    assert_ok(text_append_string(lines, text));
}

static void a_context_lists_what_fills_it(void **state) {
    (void)state;
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 20});
    ggml_set_name(ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 4), "x");
    ggml_new_graph(ctx);
    ggml_new_buffer(ctx, 16);
    struct text got = {0}, want = {0};
    ggml_log_set(keep_line, &got);
    ggml_print_objects(ctx);
    ggml_log_set(NULL, NULL);
    assert_ok(text_printf(&want, "%zu bytes: 'x' f32 {4}\n%zu bytes: a graph\n32 bytes: a buffer\n",
                          ggml_tensor_overhead() + 16, ggml_graph_overhead()));
    assert_string_equal(text_string(&got), want.data);
    text_free(&got);
    text_free(&want);
    ggml_free(ctx);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tensor_larger_than_its_context_is_refused),
        cmocka_unit_test(the_first_wrong_shape_fails_the_compute),
        cmocka_unit_test(a_choice_out_of_range_fails_the_compute),
        cmocka_unit_test(a_context_lists_what_fills_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
