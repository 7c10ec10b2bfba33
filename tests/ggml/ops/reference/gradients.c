/* The loss is a randomly weighted sum of a case's result. Its slope along a random direction, by central differences
 * of the formula in doubles, must equal the product of that direction and the engine's gradient. */
#include "trial.h"

#include <stdlib.h>

enum { GRAPH_SIZE = 512, N_DIRECTIONS = 2 };
static const double step = 1e-7, tolerance = 1e-4;

static bool varies(const struct operand *operand) { return operand->type == GGML_TYPE_F32 && !operand->constant; }

static void move(struct array *x, const double *direction, double distance) {
    for (int64_t n = 0; n < count_of(x->ne); n++) x->values[n] += direction[n] * distance;
}

static double slope_of_formula(struct trial *trial, int k, const double *direction, const float *weights) {
    const int64_t count = count_of(trial->expected.ne);
    double *ahead = calloc(count, sizeof(double)), *behind = calloc(count, sizeof(double));
    move(&trial->operands[k], direction, step);
    trial_evaluate(trial, ahead);
    move(&trial->operands[k], direction, -2 * step);
    trial_evaluate(trial, behind);
    move(&trial->operands[k], direction, step);
    const double rise = SUM(n, count, isfinite(ahead[n]) ? weights[n] * (ahead[n] - behind[n]) : 0);
    free(behind);
    free(ahead);
    return rise / (2 * step);
}

/* The gradient is the owner's, and the operand sees it through its own strides. */
static double *read_gradient(const struct run *run, const struct ggml_cgraph *graph, int k) {
    const struct ggml_tensor *gradient = ggml_graph_get_grad(graph, run->owners[k]);
    if (!gradient) return calloc(ggml_nelements(run->operands[k]), sizeof(double));
    struct ggml_tensor view = *run->operands[k];
    view.buffer = gradient->buffer;
    view.data = (char *)gradient->data + view.view_offs;
    return read_values(&view);
}

static void check_operand(struct trial *trial, int k, const double *gradient, const float *weights,
                          struct test_rng *rng) {
    const int64_t count = count_of(trial->operands[k].ne);
    double *direction = calloc(count, sizeof(double));
    for (int round = 0; round < N_DIRECTIONS; round++) {
        for (int64_t n = 0; n < count; n++) direction[n] = test_random_float(rng);
        const double want = slope_of_formula(trial, k, direction, weights),
                     got = SUM(n, count, gradient[n] * direction[n]);
        if (!(fabs(got - want) <= tolerance * (sqrt(SUM(n, count, pow(gradient[n], 2))) + 0.01)))
            test_fail("%s: the slope for operand %d is %.9g, want %.9g", trial->label, k + 1, got, want);
    }
    free(direction);
}

void check_gradients(struct trial *trial, ggml_backend_t backend) {
    struct run run;
    run_init(&run, trial, backend, ggml_backend_get_default_buffer_type(backend));
    int n_varying = 0;
    for (int k = 0; k < trial->n_operands; k++) {
        if (!varies(&trial->spec.operands[k])) continue;
        ggml_set_param(run.owners[k]);
        n_varying++;
    }
    if (n_varying == 0 || run.result->type != GGML_TYPE_F32) {
        run_free(&run);
        return;
    }
    struct ggml_tensor *weighting = ggml_dup_tensor(run.ctx, run.result),
                       *loss = ggml_sum(run.ctx, ggml_mul(run.ctx, weighting, run.result));
    ggml_set_loss(loss);
    struct ggml_cgraph *graph = ggml_new_graph_custom(run.ctx, GRAPH_SIZE, true);
    ggml_build_forward_expand(graph, loss);
    ggml_build_backward_expand(run.ctx, graph, NULL);
    run_allocate(&run, backend, graph);

    struct test_rng rng = {7};
    float *weights = calloc(ggml_nelements(weighting), sizeof *weights);
    for (int64_t n = 0; n < ggml_nelements(weighting); n++) weights[n] = test_random_float(&rng);
    ggml_backend_tensor_set(weighting, weights, 0, ggml_nbytes(weighting));
    ggml_graph_reset(graph);
    assert_ok(ggml_backend_graph_compute(backend, graph) == GGML_STATUS_SUCCESS);
    for (int k = 0; k < trial->n_operands; k++) {
        if (!varies(&trial->spec.operands[k])) continue;
        double *gradient = read_gradient(&run, graph, k);
        check_operand(trial, k, gradient, weights, &rng);
        free(gradient);
    }
    free(weights);
    run_free(&run);
}
