/* The scheduler on two stand-in devices and the CPU. */
#include <stdlib.h>
#include <string.h>

#include "support/stand_in.h"

enum { CPU = 2, N_BACKENDS, WIDTH = 160, N_VALUES = WIDTH * WIDTH, MAX_TENSORS = 512, MAX_BUFFERS = 64 };

static struct rig {
    struct stand_in *stand_ins[CPU];
    ggml_backend_t backends[N_BACKENDS];
    ggml_backend_sched_t sched;
    struct ggml_context *ctx;
    struct ggml_cgraph *graph;
    ggml_backend_buffer_t buffers[MAX_BUFFERS];
    size_t n_buffers;
} rig;

static void rig_open(int first_backend) {
    rig = (struct rig){.backends[CPU] = ggml_backend_cpu_init()};
    ggml_backend_cpu_set_n_threads(rig.backends[CPU], 1);
    for (int i = 0; i < CPU; i++) {
        rig.stand_ins[i] = stand_in_reset(i, 0);
        rig.backends[i] = ggml_backend_dev_init(rig.stand_ins[i]->device, NULL);
    }
    assert_ok(rig.sched = ggml_backend_sched_new(rig.backends + first_backend, NULL, N_BACKENDS - first_backend, 0,
                                                 true, true));
    const size_t size = MAX_TENSORS * ggml_tensor_overhead() + 2 * ggml_graph_overhead();
    assert_ok(rig.ctx = ggml_init((struct ggml_init_params){.mem_size = size, .no_alloc = true}));
    rig.graph = ggml_new_graph(rig.ctx);
}

static void rig_close(void) {
    ggml_backend_sched_free(rig.sched);
    for (size_t i = 0; i < rig.n_buffers; i++) ggml_backend_buffer_free(rig.buffers[i]);
    for (int i = 0; i < N_BACKENDS; i++) ggml_backend_free(rig.backends[i]);
    ggml_free(rig.ctx);
    assert_int_equal(rig.stand_ins[0]->memory_used + rig.stand_ins[1]->memory_used, 0);
}

static void fill(struct ggml_tensor *tensor, struct test_rng *rng) {
    float *values = malloc(ggml_nbytes(tensor));
    for (int64_t i = 0; i < ggml_nelements(tensor); i++) values[i] = test_random_float(rng) / 8;
    ggml_backend_tensor_set(tensor, values, 0, ggml_nbytes(tensor));
    free(values);
}

static struct ggml_tensor *place(struct ggml_tensor *tensor, ggml_backend_buffer_type_t type) {
    ggml_backend_buffer_t buffer = ggml_backend_buft_alloc_buffer(type, ggml_backend_buft_get_alloc_size(type, tensor));
    assert_ok(rig.buffers[rig.n_buffers++] = buffer);
    assert_ok(ggml_backend_tensor_alloc(buffer, tensor, ggml_backend_buffer_get_base(buffer)) == GGML_STATUS_SUCCESS);
    return tensor;
}

static ggml_backend_buffer_type_t type_of(int backend) {
    return ggml_backend_get_default_buffer_type(rig.backends[backend]);
}

static struct ggml_tensor *matrix(int64_t n_rows) { return ggml_new_tensor_2d(rig.ctx, GGML_TYPE_F32, WIDTH, n_rows); }

static struct ggml_tensor *weights_in(ggml_backend_buffer_type_t type, struct test_rng *rng) {
    struct ggml_tensor *weights = place(matrix(WIDTH), type);
    ggml_backend_buffer_set_usage(weights->buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    fill(weights, rng);
    return weights;
}

static struct ggml_tensor *input(int64_t n_rows) {
    struct ggml_tensor *x = matrix(n_rows);
    ggml_set_input(x);
    return x;
}

/* Random graphs */

enum { N_LEAVES = 5, N_OPS = 24, N_SHOWN = N_LEAVES + 3 };

static struct ggml_tensor *random_op(struct test_rng *rng, struct ggml_tensor *a, struct ggml_tensor *b) {
    struct ggml_context *ctx = rig.ctx;
    const size_t half = WIDTH / 2 * a->nb[1];
    switch (test_random_below(rng, 9)) {
    case 0: return ggml_mul_mat(ctx, a, b);
    case 1: return ggml_add(ctx, a, b);
    case 2: return ggml_mul(ctx, ggml_rms_norm(ctx, a, 1), ggml_view_1d(ctx, b, WIDTH, half));
    case 3: return ggml_cont(ctx, ggml_transpose(ctx, a));
    case 4: return ggml_scale_inplace(ctx, a, 0.5F);
    case 5: return ggml_add_inplace(ctx, a, ggml_tanh(ctx, b));
    case 6: return ggml_cpy(ctx, ggml_tanh(ctx, a), b);
    case 7: return ggml_reshape_2d(ctx, ggml_reshape_1d(ctx, a, N_VALUES), WIDTH, WIDTH);
    default:
        ggml_build_forward_expand(rig.graph, ggml_tanh_inplace(ctx, ggml_view_2d(ctx, a, 7, 9, a->nb[1], half)));
        return a;
    }
}

/* Draws the same numbers whether or not it `spreads`. Computes twice, so that writes to the leaves count. */
static void run_random_graph(uint64_t seed, bool spreads, float (*shown)[N_VALUES]) {
    static const enum ggml_op ops[] = {GGML_OP_MUL_MAT, GGML_OP_ADD, GGML_OP_SCALE,
                                       GGML_OP_UNARY,   GGML_OP_CPY, GGML_OP_MUL};
    struct test_rng rng = {seed};
    rig_open(spreads ? 0 : CPU);
    for (size_t i = 0; i < CPU * GGML_COUNTOF(ops); i++)
        rig.stand_ins[i % CPU]->refuses[ops[i / CPU]] = test_random_below(&rng, 4) == 0;
    rig.stand_ins[0]->borrows_weights = seed % 2;

    struct ggml_tensor *tensors[N_LEAVES + N_OPS] = {input(WIDTH), matrix(WIDTH)};
    for (int i = 2; i < N_LEAVES; i++) {
        const int backend = (int)test_random_below(&rng, N_BACKENDS);
        tensors[i] = weights_in(type_of(spreads ? backend : CPU), &rng);
    }
    for (int i = 0; i < N_LEAVES + N_OPS; i++) {
        if (i >= N_LEAVES) {
            struct ggml_tensor *a = tensors[test_random_below(&rng, i)];
            tensors[i] = random_op(&rng, a, tensors[test_random_below(&rng, i)]);
        }
        ggml_build_forward_expand(rig.graph, tensors[i]);
        const int wish = (int)test_random_below(&rng, 4 * (size_t)N_BACKENDS);
        const bool is_given_memory = test_random_below(&rng, 2) && !tensors[i]->data && !tensors[i]->view_src;
        if (!spreads || wish >= N_BACKENDS) continue;
        if (is_given_memory) place(tensors[i], type_of(wish));
        if (!is_given_memory) ggml_backend_sched_set_tensor_backend(rig.sched, tensors[i], rig.backends[wish]);
    }
    memmove(tensors + N_LEAVES, tensors + N_LEAVES + N_OPS - 3, 3 * sizeof(struct ggml_tensor *));
    for (int i = N_LEAVES; i < N_SHOWN; i++) ggml_set_output(tensors[i]);

    assert_ok(ggml_backend_sched_alloc_graph(rig.sched, rig.graph));
    fill(tensors[0], &rng);
    fill(tensors[1], &rng);
    for (int i = 0; i < 2; i++)
        assert_ok(ggml_backend_sched_graph_compute(rig.sched, rig.graph) == GGML_STATUS_SUCCESS);
    for (int i = 0; i < N_SHOWN; i++) ggml_backend_tensor_get(tensors[i], shown[i], 0, sizeof shown[i]);
    rig_close();
}

static void random_graphs_give_the_cpus_bits(void **state) {
    (void)state;
    static float want[N_SHOWN][N_VALUES], got[N_SHOWN][N_VALUES];
    for (uint64_t seed = 1; seed <= 150; seed++) {
        run_random_graph(seed, false, want);
        run_random_graph(seed, true, got);
        if (memcmp((char *)got, (char *)want, sizeof want) != 0) test_fail("seed %d differs", (int)seed);
    }
}

/* Placement */

static void expect_on(struct ggml_tensor *tensor, int backend) {
    assert_ptr_equal(ggml_backend_sched_get_tensor_backend(rig.sched, tensor), rig.backends[backend]);
}

static void nodes_go_with_their_weights(void **state) {
    (void)state;
    struct test_rng rng = {1};
    rig_open(0);
    rig.stand_ins[1]->refuses[GGML_OP_SQR] = true;
    struct ggml_tensor *x = input(1), *first = ggml_mul_mat(rig.ctx, weights_in(type_of(0), &rng), x);
    struct ggml_tensor *stream = ggml_add(rig.ctx, first, ggml_tanh(rig.ctx, first)),
                       *norm = ggml_rms_norm(rig.ctx, stream, 1);
    struct ggml_tensor *second = ggml_mul_mat(rig.ctx, weights_in(type_of(1), &rng), norm);
    struct ggml_tensor *sum = ggml_add(rig.ctx, second, stream), *square = ggml_sqr(rig.ctx, sum);
    ggml_build_forward_expand(rig.graph, square);
    ggml_backend_sched_split_graph(rig.sched, rig.graph);
    assert_int_equal(ggml_backend_sched_get_n_splits(rig.sched), 3);
    assert_null(x->data);
    expect_on(x, CPU), expect_on(stream, 0), expect_on(norm, 1), expect_on(sum, 1), expect_on(square, CPU);

    size_t sizes[N_BACKENDS];
    ggml_backend_sched_reserve_size(rig.sched, rig.graph, sizes);
    assert_ok(ggml_backend_sched_reserve(rig.sched, rig.graph));
    for (int i = 0; i < N_BACKENDS; i++) {
        assert_true(sizes[i] > 0);
        assert_int_equal(ggml_backend_sched_get_buffer_size(rig.sched, rig.backends[i]), sizes[i]);
    }
    rig_close();
}

static void a_device_borrows_weights_for_large_batches(void **state) {
    (void)state;
    enum { N_MATRICES = 6 };
    static const struct {
        int64_t n_inputs;
        bool is_packed, is_borrowed;
    } cases[] = {{8, false, false}, {32, false, true}, {32, true, false}, {256, true, true}};
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        float *results[2];
        for (int borrows = 0; borrows < 2; borrows++) {
            struct test_rng rng = {2};
            rig_open(0);
            rig.stand_ins[1]->borrows_weights = borrows;
            struct ggml_tensor *x = input(cases[i].n_inputs), *y = x;
            for (int k = 0; k < N_MATRICES; k++)
                y = ggml_mul_mat(
                    rig.ctx,
                    weights_in(cases[i].is_packed ? ggml_backend_cpu_packed_buffer_type() : type_of(CPU), &rng), y);
            ggml_build_forward_expand(rig.graph, y);
            assert_ok(ggml_backend_sched_alloc_graph(rig.sched, rig.graph));
            fill(x, &rng);
            assert_ok(ggml_backend_sched_graph_compute(rig.sched, rig.graph) == GGML_STATUS_SUCCESS);
            ggml_backend_tensor_get(y, results[borrows] = malloc(ggml_nbytes(y)), 0, ggml_nbytes(y));
            assert_int_equal(rig.stand_ins[1]->n_ops[GGML_OP_MUL_MAT],
                             borrows && cases[i].is_borrowed ? N_MATRICES : 0);
            assert_true(rig.stand_ins[1]->memory_used <= 3 * (N_VALUES * sizeof(float) + ggml_nbytes(y)));
            assert_int_equal(rig.stand_ins[1]->n_unpinned, 0);
            rig_close();
        }
        assert_memory_equal(results[0], results[1], cases[i].n_inputs * WIDTH * sizeof(float));
        free(results[0]);
        free(results[1]);
    }
}

static void a_pool_never_leaves_its_device(void **state) {
    (void)state;
    rig_open(0);
    rig.stand_ins[0]->refuses[GGML_OP_PAGED_LOAD] = true;
    struct ggml_tensor *pool = place(ggml_new_tensor_2d(rig.ctx, GGML_TYPE_F32, 32, GGML_PAGE_SLOTS), type_of(0));
    ggml_build_forward_expand(
        rig.graph, ggml_paged_load(rig.ctx, pool, ggml_new_tensor_1d(rig.ctx, GGML_TYPE_I32, 1), GGML_POOL_KEYS));
    assert_false(ggml_backend_sched_alloc_graph(rig.sched, rig.graph));
    assert_error(GGML_ERROR_UNSUPPORTED, "StandIn0 cannot do this PAGED_LOAD");
    rig_close();
}

/* Plans */

/* Doubles on one device and triples on the other, into host memory. */
static ggml_backend_sched_plan_t plan_times_six(struct ggml_cgraph *graph, float *from, float *to, int64_t n_rows) {
    struct ggml_tensor *x = input(n_rows), *doubled = ggml_scale(rig.ctx, x, 2),
                       *result = ggml_scale(rig.ctx, doubled, 3);
    x->data = from;
    result->data = to;
    ggml_backend_sched_set_tensor_backend(rig.sched, doubled, rig.backends[0]);
    ggml_backend_sched_set_tensor_backend(rig.sched, result, rig.backends[1]);
    ggml_build_forward_expand(graph, result);
    return ggml_backend_sched_plan_new(rig.sched, graph);
}

static void plans_overlap_and_survive_a_shortage(void **state) {
    (void)state;
    enum { MANY_ROWS = 8192 };
    static float from[MANY_ROWS * WIDTH], small[WIDTH], large[MANY_ROWS * WIDTH];
    rig_open(0);
    ggml_backend_sched_plan_t first = plan_times_six(rig.graph, from, small, 1);
    struct ggml_cgraph *other = ggml_new_graph(rig.ctx);
    rig.stand_ins[1]->memory_size = sizeof large / 2;
    assert_null(plan_times_six(other, from, large, MANY_ROWS));
    assert_error(GGML_ERROR_NO_MEMORY, "compute buffer: 5.0 MiB of StandIn1 memory are needed");
    rig.stand_ins[1]->memory_size = sizeof large;
    ggml_backend_sched_plan_t second = ggml_backend_sched_plan_new(rig.sched, other);
    assert_ok(first && second);

    const int64_t start = stand_in_ticks();
    from[0] = 1;
    assert_ok(ggml_backend_sched_plan_start(first) == GGML_STATUS_SUCCESS);
    from[0] = 2;
    assert_ok(ggml_backend_sched_plan_start(second) == GGML_STATUS_SUCCESS);
    from[0] = 3;
    assert_ok(ggml_backend_sched_finish(rig.sched) == GGML_STATUS_SUCCESS);
    assert_true(small[0] == 6 && large[0] == 12);
    assert_int_equal(stand_in_ticks() - start, 3);

    rig.stand_ins[0]->computes_until_failure = 1;
    assert_ok(ggml_backend_sched_plan_start(first) == GGML_STATUS_SUCCESS);
    ggml_backend_sched_synchronize(rig.sched);
    assert_int_equal(ggml_backend_sched_plan_compute(first), GGML_STATUS_FAILED);
    assert_error(GGML_ERROR_IO, "StandIn0 broke down");
    assert_ok(ggml_backend_sched_plan_compute(first) == GGML_STATUS_SUCCESS);
    assert_true(small[0] == 18);
    rig_close();
}

static bool add_first_value(struct ggml_tensor *node, bool ask, void *total) {
    float value = 0;
    if (!ask) ggml_backend_tensor_get(node, &value, 0, sizeof value);
    *(float *)total += value;
    return true;
}

static void the_callback_sees_each_result(void **state) {
    (void)state;
    float from[WIDTH] = {1}, to[WIDTH], total = 0;
    rig_open(0);
    ggml_backend_sched_set_eval_callback(rig.sched, add_first_value, &total);
    assert_ok(ggml_backend_sched_plan_compute(plan_times_six(rig.graph, from, to, 1)) == GGML_STATUS_SUCCESS);
    assert_true(total == 2 + 6 && to[0] == 6);
    rig_close();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_graphs_give_the_cpus_bits),           cmocka_unit_test(nodes_go_with_their_weights),
        cmocka_unit_test(a_device_borrows_weights_for_large_batches), cmocka_unit_test(a_pool_never_leaves_its_device),
        cmocka_unit_test(plans_overlap_and_survive_a_shortage),       cmocka_unit_test(the_callback_sees_each_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
