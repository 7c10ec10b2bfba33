/* ggml_opt and graphs with gradients, on the line y = w x + b, whose steps are worked out here in doubles. */
#include "support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { N_POINTS = 12, BATCH = 3 };

static ggml_backend_t backends[2];
static ggml_backend_sched_t sched;
static struct ggml_context *ctx;
static struct ggml_tensor *w, *b, *x, *y;
static ggml_opt_dataset_t points;
static struct ggml_opt_optimizer_params settings = {{0.1F, 0.8F, 0.9F, 1e-3F, 0.2F}, {0.05F, 0.3F}};

static double input_of(int i) { return i / 4.0 - 1; }
static double label_of(int i) { return 2 * input_of(i) - 0.5; }

static int set_up(void **state) {
    (void)state;
    for (int i = 0; i < 2; i++) backends[i] = ggml_backend_cpu_init();
    assert_ok(sched = ggml_backend_sched_new(backends, NULL, 2, 0, false, false));
    ctx = ggml_init((struct ggml_init_params){.mem_size = 1 << 20});
    ggml_set_param(w = ggml_new_f32(ctx, 0.5F));
    ggml_set_param(b = ggml_new_f32(ctx, 1));
    x = ggml_set_f32(ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 1, BATCH), 2);
    y = ggml_add(ctx, ggml_mul_mat(ctx, w, x), b);
    assert_ok(points = ggml_opt_dataset_init(GGML_TYPE_F32, GGML_TYPE_F32, 1, 1, N_POINTS, 1));
    for (int i = 0; i < N_POINTS; i++) {
        ggml_set_f32_1d(ggml_opt_dataset_data(points), i, (float)input_of(i));
        ggml_set_f32_1d(ggml_opt_dataset_labels(points), i, (float)label_of(i));
    }
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    ggml_opt_dataset_free(points);
    ggml_free(ctx);
    ggml_backend_sched_free(sched);
    for (int i = 0; i < 2; i++) ggml_backend_free(backends[i]);
    return 0;
}

static struct ggml_opt_params params_for(enum ggml_opt_optimizer_type optimizer, int period) {
    return (struct ggml_opt_params){sched,
                                    ctx,
                                    x,
                                    y,
                                    GGML_OPT_LOSS_TYPE_MEAN_SQUARED_ERROR,
                                    GGML_OPT_BUILD_TYPE_OPT,
                                    period,
                                    ggml_opt_get_constant_optimizer_params,
                                    &settings,
                                    optimizer};
}

/* Checks the weights after one epoch in order, and returns its mean loss. */
static double expect_epoch(bool is_adamw, int points_per_step) {
    double weights[2] = {0.5, 1}, means[2] = {0}, squares[2] = {0}, loss = 0;
    for (int step = 1; step * points_per_step <= N_POINTS; step++) {
        double slopes[2] = {0};
        for (int i = (step - 1) * points_per_step; i < step * points_per_step; i++) {
            const double error = weights[0] * input_of(i) + weights[1] - label_of(i);
            slopes[0] += 2 * error * input_of(i) / points_per_step;
            slopes[1] += 2 * error / points_per_step;
            loss += error * error / N_POINTS;
        }
        for (int k = 0; k < 2; k++) {
            means[k] = 0.8 * means[k] + 0.2 * slopes[k];
            squares[k] = 0.9 * squares[k] + 0.1 * slopes[k] * slopes[k];
            const double adapted = means[k] / (1 - pow(0.8, step)) / (sqrt(squares[k] / (1 - pow(0.9, step))) + 1e-3);
            weights[k] -= is_adamw ? 0.1 * (adapted + 0.2 * weights[k]) : 0.05 * (slopes[k] + 0.3 * weights[k]);
        }
    }
    assert_float_equal(ggml_get_f32_1d(w, 0), weights[0], 1e-5);
    assert_float_equal(ggml_get_f32_1d(b, 0), weights[1], 1e-5);
    return loss;
}

static void steps_follow_the_formulas(void **state) {
    (void)state;
    for (int variant = 0; variant < 4; variant++) {
        ggml_set_f32(w, 0.5F);
        ggml_set_f32(b, 1);
        const int period = 1 + variant / 2;
        ggml_opt_context_t opt = ggml_opt_init(params_for(variant % 2, period));
        ggml_opt_result_t result = ggml_opt_result_init();
        ggml_opt_epoch(opt, points, result, NULL, -1, NULL, NULL);
        assert_ok(opt && !ggml_opt_error(opt));
        double loss, accuracy;
        int64_t count;
        ggml_opt_result_loss(result, &loss, NULL);
        ggml_opt_result_accuracy(result, &accuracy, NULL);
        ggml_opt_result_ndata(result, &count);
        assert_float_equal(loss, expect_epoch(variant % 2 == GGML_OPT_OPTIMIZER_TYPE_ADAMW, period * BATCH), 1e-5);
        assert_true(isnan(accuracy) && count == N_POINTS);
        ggml_opt_result_free(result);
        ggml_opt_free(opt);
    }
}

static void graphs_may_change_from_batch_to_batch(void **state) {
    (void)state;
    struct ggml_opt_params params = params_for(GGML_OPT_OPTIMIZER_TYPE_ADAMW, 1);
    params.ctx_compute = NULL;
    ggml_opt_context_t opt = ggml_opt_init(params);
    for (int batch = 0; batch < N_POINTS / BATCH; batch++) {
        struct ggml_context *own = ggml_init((struct ggml_init_params){.mem_size = 1 << 20, .no_alloc = true});
        struct ggml_tensor *inputs = ggml_dup_tensor(own, x), *outputs = ggml_add(own, ggml_mul_mat(own, w, inputs), b);
        struct ggml_cgraph *graph = ggml_new_graph(own);
        ggml_build_forward_expand(graph, outputs);
        ggml_opt_prepare_alloc(opt, own, graph, inputs, outputs);
        ggml_opt_alloc(opt, true);
        ggml_opt_dataset_get_batch(points, inputs, ggml_opt_labels(opt), batch);
        ggml_opt_eval(opt, NULL);
        ggml_free(own);
    }
    assert_ok(opt && !ggml_opt_error(opt));
    expect_epoch(true, BATCH);
    ggml_opt_free(opt);
}

static struct ggml_opt_optimizer_params plain_descent(void *epoch) {
    assert_in_range(*(int64_t *)epoch, 1, 60);
    return (struct ggml_opt_optimizer_params){.sgd.alpha = 0.2F};
}

static void fit_finds_the_line(void **state) {
    (void)state;
    ggml_opt_fit(sched, ctx, x, y, points, GGML_OPT_LOSS_TYPE_MEAN_SQUARED_ERROR, GGML_OPT_OPTIMIZER_TYPE_SGD,
                 plain_descent, 60, BATCH, 0.25F, true);
    assert_int_equal(ggml_last_error()->kind, GGML_ERROR_NONE);
    assert_float_equal(ggml_get_f32_1d(w, 0), 2, 1e-3);
    assert_float_equal(ggml_get_f32_1d(b, 0), -0.5, 1e-3);

    float inputs[N_POINTS], labels[N_POINTS];
    unsigned seen = 0, n_moved = 0;
    ggml_opt_dataset_get_batch_host(points, inputs, sizeof inputs, labels, 0);
    for (int i = 0; i < N_POINTS; i++) {
        assert_float_equal(labels[i], 2 * inputs[i] - 0.5F, 0);
        seen |= 1U << (int)(4 * inputs[i] + 4);
        n_moved += inputs[i] != input_of(i);
    }
    assert_true(seen == (1U << N_POINTS) - 1 && n_moved > 0);
}

static struct ggml_cgraph *backward_graph(struct ggml_tensor *outputs) {
    struct ggml_tensor *loss = ggml_sum(ctx, outputs);
    ggml_set_loss(loss);
    struct ggml_cgraph *graph = ggml_new_graph_custom(ctx, 64, true);
    ggml_build_forward_expand(graph, loss);
    ggml_build_backward_expand(ctx, graph, NULL);
    ggml_graph_reset(graph);
    return graph;
}

static void a_graph_with_gradients_is_copied_and_drawn(void **state) {
    (void)state;
    ggml_set_name(w, "\"w\" & \\");
    struct ggml_cgraph *graph = ggml_graph_dup(ctx, backward_graph(ggml_mul(ctx, y, y)), false);
    assert_ok(ggml_graph_compute_with_ctx(ctx, graph, 1) == GGML_STATUS_SUCCESS);
    assert_float_equal(ggml_get_f32_1d(ggml_graph_get_grad(graph, w), 0), BATCH * 2 * 2 * 2, 0); /* x and y are 2 */
    assert_null(ggml_graph_get_grad(graph, x));

    char text[4096] = "";
    ggml_graph_dump_dot(graph, NULL, test_scratch_path("graph.dot"));
    FILE *file = fopen(test_scratch_path("graph.dot"), "r");
    assert_ok(file && fread(text, 1, sizeof text - 1, file) > 0 && fclose(file) == 0);
    assert_non_null(strstr(text, "[fillcolor=gold, label=\"'\\\"w\\\" &amp; \\\\' f32 {1}\"]"));
    assert_non_null(strstr(text, "t1 -> t0"));
    ggml_graph_dump_dot(graph, NULL, test_scratch_path("absent/graph.dot"));
    assert_error(GGML_ERROR_IO, "absent/graph.dot");
}

static void mistakes_are_errors(void **state) {
    (void)state;
    assert_int_equal(ggml_graph_compute_with_ctx(ctx, backward_graph(ggml_relu_inplace(ctx, y)), 1),
                     GGML_STATUS_FAILED);
    assert_error(GGML_ERROR_UNSUPPORTED, "works in place");
    assert_int_equal(ggml_graph_compute_with_ctx(ctx, backward_graph(ggml_upscale(ctx, y, 2, 0)), 1),
                     GGML_STATUS_FAILED);
    assert_error(GGML_ERROR_UNSUPPORTED, "UPSCALE has no gradient");
    assert_null(ggml_opt_dataset_init(GGML_TYPE_F32, GGML_TYPE_F32, 1, 1, 10, 3));
    assert_error(GGML_ERROR_INVALID, "shards of 3");
    ggml_opt_dataset_get_batch(points, x, NULL, N_POINTS / BATCH);
    assert_error(GGML_ERROR_INVALID, "has no batch 4");

    ggml_opt_context_t opt = ggml_opt_init(params_for(GGML_OPT_OPTIMIZER_TYPE_SGD, 1));
    assert_ok(opt);
    ggml_opt_epoch(opt, points, NULL, NULL, 4, NULL, NULL);
    assert_non_null(ggml_opt_error(opt));
    assert_error(GGML_ERROR_INVALID, "4 points are not whole batches of 3");
    assert_float_equal(ggml_get_f32_1d(w, 0), 0.5, 0);
    ggml_opt_free(opt);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(steps_follow_the_formulas), TEST(graphs_may_change_from_batch_to_batch),
        TEST(fit_finds_the_line),        TEST(a_graph_with_gradients_is_copied_and_drawn),
        TEST(mistakes_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
