/* A GPU's buffers and its queue. */
#include <stdlib.h>

#include "backend/queue.h"
#include "support/gpus.h"

static ggml_backend_dev_t device;

static struct {
    ggml_backend_t backend;
    struct ggml_context *ctx;
    ggml_backend_buffer_t buffer;
} the;

static int set_up(void **state) {
    (void)state;
    the.backend = ggml_backend_dev_init(device, NULL);
    the.ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 20, .no_alloc = true});
    the.buffer = NULL;
    return !the.backend;
}

static int tear_down(void **state) {
    (void)state;
    ggml_backend_free(the.backend);
    ggml_backend_buffer_free(the.buffer);
    ggml_free(the.ctx);
    return 0;
}

static void allocate(void) { assert_ok(the.buffer = ggml_backend_alloc_ctx_tensors(the.ctx, the.backend)); }

static struct ggml_cgraph *graph_of(struct ggml_tensor *result) {
    struct ggml_cgraph *graph = ggml_new_graph_custom(the.ctx, 16, false);
    ggml_build_forward_expand(graph, result);
    return graph;
}

static void any_writes_match_those_on_the_host(void **state) {
    (void)state;
    enum { SIZE = 9000001, N_WRITES = 40 }; /* more than staging memory holds */
    struct ggml_tensor *bytes = ggml_new_tensor_1d(the.ctx, GGML_TYPE_I8, SIZE);
    allocate();
    uint8_t *want = malloc(SIZE), *got = malloc(SIZE);
    struct test_rng rng = {3};
    ggml_backend_buffer_clear(the.buffer, 7);
    memset(want, 7, SIZE);
    for (int i = 0; i < N_WRITES; i++) {
        const size_t size = i == 1 ? SIZE - 2 : 1 + test_random_below(&rng, (size_t)1 << i % 20);
        const size_t offset = test_random_below(&rng, SIZE - size + 1);
        if (i % 3 == 0) {
            ggml_backend_tensor_memset(bytes, i, offset, size);
            memset(want + offset, i, size);
            continue;
        }
        for (size_t n = 0; n < size; n++) want[offset + n] = test_random(&rng);
        if (i % 3 == 1) ggml_backend_tensor_set(bytes, want + offset, offset, size);
        if (i % 3 == 2) ggml_backend_tensor_set_async(the.backend, bytes, want + offset, offset, size);
        ggml_backend_synchronize(the.backend);
    }
    ggml_backend_tensor_get(bytes, got, 0, SIZE);
    assert_true(memcmp(got, want, SIZE) == 0);
    free(got);
    free(want);
}

static void views_of_one_tensor_are_copied(void **state) {
    (void)state;
    struct ggml_tensor *whole = ggml_new_tensor_1d(the.ctx, GGML_TYPE_I8, 8);
    struct ggml_tensor *from = ggml_view_1d(the.ctx, whole, 3, 1), *to = ggml_view_1d(the.ctx, whole, 3, 5);
    allocate();
    char text[] = "abcdefgh";
    ggml_backend_tensor_set(whole, text, 0, 8);
    ggml_backend_tensor_copy(from, to);
    ggml_backend_tensor_get(whole, text, 0, 8);
    assert_string_equal(text, "abcdebcd");
}

static void queued_work_keeps_its_order(void **state) {
    (void)state;
    enum { N_ROUNDS = 40 };
    struct ggml_tensor *total = ggml_new_tensor_1d(the.ctx, GGML_TYPE_F32, 1), *term = ggml_dup_tensor(the.ctx, total);
    struct ggml_cgraph *graph = graph_of(ggml_add_inplace(the.ctx, total, term));
    allocate();
    ggml_backend_buffer_clear(the.buffer, 0);
    ggml_backend_buffer_t pinned =
        ggml_backend_buft_alloc_buffer(ggml_backend_dev_host_buffer_type(device), 2 * sizeof(float[N_ROUNDS]));
    ggml_backend_graph_plan_t plan = ggml_backend_graph_plan_create(the.backend, graph);
    assert_ok(pinned && plan);

    float *terms = ggml_backend_buffer_get_base(pinned), *totals = terms + N_ROUNDS;
    uint64_t marks[N_ROUNDS];
    for (int i = 0; i < N_ROUNDS; i++) {
        terms[i] = (float)(2 * i + 1);
        assert_ok(queue_write(the.backend, term, &terms[i], 0, sizeof(float)));
        assert_ok(queue_plan(the.backend, plan) == GGML_STATUS_SUCCESS);
        assert_ok(queue_read(the.backend, total, &totals[i], 0, sizeof(float)));
        marks[i] = queue_mark(the.backend);
    }
    for (int i = 0; i < N_ROUNDS; i++) {
        assert_ok(queue_wait(the.backend, marks[i]));
        assert_int_equal(totals[i], (i + 1) * (i + 1));
    }
    ggml_backend_graph_plan_free(the.backend, plan);
    ggml_backend_buffer_free(pinned);
}

/* Some devices can bind only 128 MiB of a buffer at once. */
static void the_last_row_of_a_large_table_is_reached(void **state) {
    (void)state;
    enum { WIDTH = 1024, N_ROWS = 40000 };
    struct ggml_tensor *table = ggml_new_tensor_2d(the.ctx, GGML_TYPE_F32, WIDTH, N_ROWS);
    struct ggml_tensor *id = ggml_new_tensor_1d(the.ctx, GGML_TYPE_I32, 1), *row = ggml_get_rows(the.ctx, table, id);
    allocate();
    float want[WIDTH], got[WIDTH];
    for (int i = 0; i < WIDTH; i++) want[i] = (float)i;
    ggml_backend_tensor_set(table, want, ggml_nbytes(table) - sizeof want, sizeof want);
    ggml_backend_tensor_set(id, &(int32_t){N_ROWS - 1}, 0, sizeof(int32_t));
    assert_ok(ggml_backend_graph_compute(the.backend, graph_of(row)) == GGML_STATUS_SUCCESS);
    ggml_backend_tensor_get(row, got, 0, sizeof got);
    assert_memory_equal(got, want, sizeof want);
}

static void too_large_a_buffer_is_an_error(void **state) {
    (void)state;
    size_t free_bytes, total;
    ggml_backend_dev_memory(device, &free_bytes, &total);
    assert_in_range(free_bytes, 1, total);
    assert_null(ggml_backend_alloc_buffer(the.backend, (size_t)1 << 50));
    assert_error(GGML_ERROR_NO_MEMORY, ggml_backend_name(the.backend));
    assert_ok(the.buffer = ggml_backend_alloc_buffer(the.backend, 0));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(any_writes_match_those_on_the_host, set_up, tear_down),
        cmocka_unit_test_setup_teardown(views_of_one_tensor_are_copied, set_up, tear_down),
        cmocka_unit_test_setup_teardown(queued_work_keeps_its_order, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_last_row_of_a_large_table_is_reached, set_up, tear_down),
        cmocka_unit_test_setup_teardown(too_large_a_buffer_is_an_error, set_up, tear_down),
    };
    return test_on_gpus(argc, argv, tests, GGML_COUNTOF(tests), &device);
}
