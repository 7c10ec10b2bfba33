/* Allocating over several buffers. */
#include "support/stand_in.h"

enum { SIZE = 1024, N_VALUES = SIZE / sizeof(float) };

static struct ggml_context *new_context(void) {
    const size_t size = 16 * ggml_tensor_overhead() + ggml_graph_overhead();
    return ggml_init((struct ggml_init_params){.mem_size = size, .no_alloc = true});
}

static void a_context_fills_as_many_buffers_as_it_needs(void **state) {
    (void)state;
    struct stand_in *stand_in = stand_in_reset(0, 2 * SIZE + 1);
    ggml_backend_buffer_type_t type = ggml_backend_dev_buffer_type(stand_in->device);
    struct ggml_context *ctx = new_context();
    struct ggml_tensor *tensors[5];
    for (size_t i = 0; i < GGML_COUNTOF(tensors); i++) tensors[i] = ggml_new_tensor_1d(ctx, GGML_TYPE_I8, SIZE);
    struct ggml_tensor *view = ggml_view_1d(ctx, tensors[4], 1, SIZE - 1);

    stand_in->memory_size = 4 * (size_t)SIZE;
    assert_null(ggml_backend_alloc_ctx_tensors_from_buft(ctx, type));
    assert_error(GGML_ERROR_NO_MEMORY, "StandIn0");
    assert_true(!tensors[0]->data && stand_in->memory_used == 0);

    stand_in->memory_size = 5 * (size_t)SIZE;
    ggml_backend_buffer_t group = ggml_backend_alloc_ctx_tensors_from_buft(ctx, type);
    assert_int_equal(ggml_backend_buffer_get_size(group), 5 * SIZE);
    assert_true(tensors[0]->buffer == tensors[1]->buffer && tensors[1]->buffer != tensors[2]->buffer);
    ggml_backend_buffer_set_usage(group, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    assert_int_equal(ggml_backend_buffer_get_usage(view->buffer), GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    uint8_t byte = 0;
    ggml_backend_buffer_clear(group, 7);
    ggml_backend_tensor_get(view, &byte, 0, 1);
    assert_int_equal(byte, 7);
    ggml_backend_buffer_free(group);
    assert_int_equal(stand_in->memory_used, 0);
    ggml_free(ctx);
}

static void a_graph_goes_to_the_buffers_that_were_reserved(void **state) {
    (void)state;
    ggml_backend_buffer_type_t types[] = {ggml_backend_cpu_buffer_type(),
                                          ggml_backend_dev_buffer_type(stand_in_reset(0, 0)->device)};
    ggml_gallocr_t allocator = ggml_gallocr_new_n(types, 2);
    struct ggml_context *ctx = new_context();
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    struct ggml_tensor *x = ggml_new_tensor_1d(ctx, GGML_TYPE_F32, N_VALUES), *square = ggml_sqr(ctx, x);
    struct ggml_tensor *sum = ggml_add(ctx, square, x);
    ggml_build_forward_expand(graph, sum);
    assert_false(ggml_gallocr_alloc_graph(allocator, graph));
    assert_error(GGML_ERROR_INVALID, "reserve a graph");
    assert_false(ggml_gallocr_reserve_n(allocator, graph, (int[]){0, 2}, NULL));
    assert_error(GGML_ERROR_INVALID, "no buffer 2");

    const int node_buffers[] = {0, 1}, leaf_buffers[] = {1};
    size_t sizes[2];
    ggml_gallocr_reserve_n_size(allocator, graph, node_buffers, leaf_buffers, sizes);
    assert_true(sizes[0] == SIZE && sizes[1] == 2 * (size_t)SIZE && ggml_gallocr_get_buffer_size(allocator, 1) == 0);
    assert_ok(ggml_gallocr_reserve_n(allocator, graph, node_buffers, leaf_buffers));
    assert_ok(ggml_gallocr_alloc_graph(allocator, graph));
    assert_int_equal(ggml_gallocr_get_buffer_size(allocator, 1), 2 * SIZE);
    assert_ptr_equal(ggml_backend_buffer_get_type(square->buffer), types[0]);
    assert_true(x->buffer == sum->buffer && ggml_backend_buffer_get_type(x->buffer) == types[1]);
    ggml_gallocr_free(allocator);
    ggml_free(ctx);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_context_fills_as_many_buffers_as_it_needs),
        cmocka_unit_test(a_graph_goes_to_the_buffers_that_were_reserved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
