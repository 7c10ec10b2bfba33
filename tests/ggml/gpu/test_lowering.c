/* Fusion and barriers. A software device runs launches one by one, so a missing barrier would show only on hardware;
 * here it shows in the addresses that the launches are given. */
#include <stdlib.h>
#include <string.h>

#include "gpu/lowering.h"
#include "random_graph.h"

enum { PREPARE = GPU_KERNEL_COUNT, PRODUCT, SCRATCH_ADDRESS = 4096, GRAPH_SIZE = 512, N_SEEDS = 300 };

static uint64_t scratch(void *context, size_t size) {
    (void)context;
    (void)size;
    return SCRATCH_ADDRESS;
}

static struct gpu_view prepared_view(const struct gpu_product_args *args) {
    return gpu_dense_view(args->prepared, GGML_TYPE_I8, args->inputs.ne);
}

static void lower_product(struct gpu_lowering *lowering) {
    struct gpu_product_args args = gpu_product_args_of(gpu_chain_of(lowering));
    gpu_join_gated_product(lowering, &args);
    if (!gpu_prepared_inputs(lowering, 0, gpu_value_count(args.inputs), &args.prepared))
        gpu_add_launch(lowering, PREPARE, 1)->args.product = args;
    gpu_add_launch(lowering, PRODUCT, 1)->args.product = args;
}

static struct gpu_program lower(struct ggml_cgraph *graph, struct ggml_tensor *result) {
    ggml_build_forward_expand(graph, result);
    ggml_gallocr_t allocator = ggml_gallocr_new(ggml_backend_cpu_buffer_type());
    struct gpu_program program;
    assert_ok(ggml_gallocr_alloc_graph(allocator, graph));
    assert_ok(gpu_lower_graph(graph, &(struct gpu_target){lower_product, .scratch = scratch}, &program));
    ggml_gallocr_free(allocator);
    return program;
}

/* The first is written. `in_step` ones are read value by value, each just before that value is written. */
struct accesses {
    struct gpu_view views[GPU_MAX_STEPS + 3];
    size_t count, n_in_step;
};

static struct accesses accesses_of(const struct gpu_launch *launch) {
    const union gpu_args *args = &launch->args;
    if (launch->kernel == GPU_COPY) return (struct accesses){{args->copy.to, args->copy.from}, 2, 0};
    if (launch->kernel == PREPARE)
        return (struct accesses){{prepared_view(&args->product), args->product.inputs}, 2, 0};
    const struct gpu_result *result = launch->kernel == PRODUCT    ? &args->product.result
                                      : launch->kernel == GPU_NORM ? &args->norm.result
                                                                   : &args->map.result;
    struct accesses all = {{result->to}, 1, result->n_steps + (launch->kernel != PRODUCT)};
    for (uint32_t n = 0; n < result->n_steps; n++) all.views[all.count++] = result->steps[n].operand;
    all.views[all.count++] = launch->kernel == PRODUCT    ? args->product.weights
                             : launch->kernel == GPU_NORM ? args->norm.x
                                                          : args->map.x;
    if (launch->kernel == PRODUCT) all.views[all.count++] = prepared_view(&args->product);
    return all;
}

static uint64_t end_of(struct gpu_view view) {
    uint64_t end = view.data + ggml_type_size(view.type);
    for (int dim = 0; dim < GGML_MAX_DIMS; dim++) end += (uint64_t)(view.ne[dim] - 1) * view.nb[dim];
    return end;
}

static bool overlap(struct gpu_view a, struct gpu_view b) {
    return a.data && b.data && a.data < end_of(b) && b.data < end_of(a);
}

static bool writes_over(const struct accesses *writer, const struct accesses *other) {
    for (size_t i = 0; i < other->count; i++) {
        if (overlap(writer->views[0], other->views[i])) return true;
    }
    return false;
}

static bool races_with_itself(const struct accesses *own) {
    const struct gpu_view *written = own->views;
    for (size_t i = 1; i < own->count; i++) {
        const bool is_same =
            own->views[i].data == written->data && !memcmp(own->views[i].nb, written->nb, sizeof written->nb);
        if (overlap(*written, own->views[i]) && !(i <= own->n_in_step && is_same)) return true;
    }
    return false;
}

static void launches_that_run_together_never_race(void **state) {
    (void)state;
    size_t n_pairs = 0;
    for (int seed = 1; seed <= N_SEEDS; seed++) {
        struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 20, .no_alloc = true});
        struct ggml_cgraph *graph = ggml_new_graph_custom(ctx, GRAPH_SIZE, false);
        const struct gpu_program program = lower(graph, random_graph(ctx, seed % 2 ? graph : NULL, seed, 40));
        for (size_t i = 0; i < program.n_launches; i++) {
            const struct accesses own = accesses_of(&program.launches[i]);
            if (races_with_itself(&own)) test_fail("seed %d: launch %zu overwrites its operand", seed, i);
            for (size_t j = i; j > 0 && !program.launches[j].waits; j--, n_pairs++) {
                const struct accesses other = accesses_of(&program.launches[j - 1]);
                if (writes_over(&own, &other) || writes_over(&other, &own))
                    test_fail("seed %d: launches %zu and %zu race", seed, j - 1, i);
            }
        }
        free(program.launches);
        ggml_free(ctx);
    }
    assert_true(n_pairs > N_SEEDS);
}

static struct ggml_tensor *project(struct ggml_context *ctx, struct ggml_tensor *x, int64_t n_rows) {
    return ggml_mul_mat(ctx, ggml_new_tensor_2d(ctx, GGML_TYPE_Q4_0, x->ne[0], n_rows), x);
}

static void a_feed_forward_block_takes_five_launches(void **state) {
    (void)state;
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 20, .no_alloc = true});
    struct ggml_tensor *x = ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 64);
    struct ggml_tensor *normed = ggml_mul(ctx, ggml_rms_norm(ctx, x, 1e-6F), ggml_dup_tensor(ctx, x));
    struct ggml_tensor *gate = project(ctx, normed, 128),
                       *hidden = ggml_swiglu_split(ctx, gate, project(ctx, normed, 128));
    const struct gpu_program program = lower(ggml_new_graph(ctx), ggml_add(ctx, project(ctx, hidden, 64), x));
    const int kernels[] = {GPU_NORM, PREPARE, PRODUCT, PREPARE, PRODUCT};
    assert_int_equal(program.n_launches, GGML_COUNTOF(kernels));
    for (size_t i = 0; i < GGML_COUNTOF(kernels); i++) assert_int_equal(program.launches[i].kernel, kernels[i]);
    free(program.launches);
    ggml_free(ctx);
}

static void products_of_one_input_prepare_it_once_and_run_together(void **state) {
    (void)state;
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 20, .no_alloc = true});
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    struct ggml_tensor *x = ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 64);
    for (int i = 0; i < 2; i++) ggml_build_forward_expand(graph, project(ctx, x, 32));
    const struct gpu_program program = lower(graph, project(ctx, x, 64));
    assert_int_equal(program.n_launches, 4);
    assert_true(program.launches[1].waits && !program.launches[2].waits && !program.launches[3].waits);
    free(program.launches);
    ggml_free(ctx);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(launches_that_run_together_never_race),
        cmocka_unit_test(a_feed_forward_block_takes_five_launches),
        cmocka_unit_test(products_of_one_input_prepare_it_once_and_run_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
