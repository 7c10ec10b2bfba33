/* Trains a small classifier through ggml_opt: with each optimizer, by ggml_opt_fit and by a loop of epochs. */
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <ggml-opt.h>
#include <math.h>

enum { N_POINTS = 64, BATCH = 16, N_HIDDEN = 8, N_EPOCHS = 4 };

static ggml_opt_dataset_t make_points(void) {
    ggml_opt_dataset_t points = ggml_opt_dataset_init(GGML_TYPE_F32, GGML_TYPE_F32, 2, 2, N_POINTS, 1);
    float *data = ggml_get_data_f32(ggml_opt_dataset_data(points));
    float *labels = ggml_get_data_f32(ggml_opt_dataset_labels(points));
    for (int i = 0; i < 2 * N_POINTS; i += 2) {
        data[i] = sinf((float)i + 1);
        data[i + 1] = cosf(1.7F * (float)i);
        labels[i] = (float)(data[i] > data[i + 1]);
        labels[i + 1] = 1 - labels[i];
    }
    return points;
}

static struct ggml_opt_optimizer_params settings(void *data) {
    struct ggml_opt_optimizer_params params = ggml_opt_get_default_optimizer_params(data);
    params.adamw.alpha = 0.02F;
    params.sgd.alpha = 0.3F;
    params.adamw.wd = params.sgd.wd = 0.01F;
    return params;
}

static void run_epochs(struct ggml_opt_params params, ggml_opt_dataset_t points) {
    ggml_opt_context_t trainer = ggml_opt_init(params);
    ggml_opt_result_t results[] = {ggml_opt_result_init(), ggml_opt_result_init()};
    for (int epoch = 0; epoch < N_EPOCHS; epoch++) {
        ggml_opt_epoch(trainer, points, results[0], results[1], N_POINTS / 2, NULL, NULL);
        for (int i = 0; i < 2; i++) {
            double loss, spread, accuracy;
            int64_t count;
            ggml_opt_result_ndata(results[i], &count);
            ggml_opt_result_loss(results[i], &loss, &spread);
            ggml_opt_result_accuracy(results[i], &accuracy, NULL);
            printf("%d points: loss %.4f %.4f accuracy %.4f\n", (int)count, loss, spread, accuracy);
            ggml_opt_result_reset(results[i]);
        }
    }
    for (int i = 0; i < 2; i++) ggml_opt_result_free(results[i]);
    ggml_opt_free(trainer);
}

/* A `period` of 0 stands for ggml_opt_fit, with all points in one step so that their order does not matter. */
static void train(ggml_backend_t backend, enum ggml_opt_optimizer_type optimizer, enum ggml_opt_loss_type loss,
                  int period) {
    ggml_backend_sched_t sched = ggml_backend_sched_new(&backend, NULL, 1, GGML_DEFAULT_GRAPH_SIZE, false, true);
    struct ggml_context *kept = ggml_init((struct ggml_init_params){4 * ggml_tensor_overhead(), NULL, true});
    const size_t size = GGML_DEFAULT_GRAPH_SIZE * ggml_tensor_overhead() +
                        3 * ggml_graph_overhead_custom(GGML_DEFAULT_GRAPH_SIZE, true);
    struct ggml_context *work = ggml_init((struct ggml_init_params){size, NULL, true});
    struct ggml_tensor *inputs = ggml_new_tensor_2d(kept, GGML_TYPE_F32, 2, BATCH);
    struct ggml_tensor *weights[] = {ggml_new_tensor_2d(kept, GGML_TYPE_F32, 2, N_HIDDEN),
                                     ggml_new_tensor_1d(kept, GGML_TYPE_F32, N_HIDDEN),
                                     ggml_new_tensor_2d(kept, GGML_TYPE_F32, N_HIDDEN, 2)};
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(kept, backend);
    for (int k = 0; k < 3; k++) {
        ggml_set_param(weights[k]);
        for (int i = 0; i < ggml_nelements(weights[k]); i++)
            ggml_set_f32_1d(weights[k], i, sinf((float)(i * i + k + 1)));
    }
    struct ggml_tensor *hidden = ggml_relu(work, ggml_add(work, ggml_mul_mat(work, weights[0], inputs), weights[1]));
    struct ggml_tensor *outputs = ggml_mul_mat(work, weights[2], hidden);
    ggml_opt_dataset_t points = make_points();
    if (period == 0) {
        ggml_opt_fit(sched, work, inputs, outputs, points, loss, optimizer, settings, N_EPOCHS, N_POINTS, 0, true);
    } else {
        struct ggml_opt_params params = ggml_opt_default_params(sched, loss);
        params.ctx_compute = work;
        params.inputs = inputs;
        params.outputs = outputs;
        params.opt_period = period;
        params.optimizer = optimizer;
        params.get_opt_pars = settings;
        run_epochs(params, points);
    }
    printf("%s loss %d period %d:", ggml_opt_optimizer_name(optimizer), (int)loss, period);
    for (int k = 0; k < 3; k++) printf(" %.4f", ggml_get_f32_1d(weights[k], 1));
    puts("");
    ggml_opt_dataset_free(points);
    ggml_backend_buffer_free(buffer);
    ggml_free(work);
    ggml_free(kept);
    ggml_backend_sched_free(sched);
}

int main(void) {
    ggml_backend_t backend = ggml_backend_cpu_init();
    ggml_backend_cpu_set_n_threads(backend, 1);
    for (int period = 0; period <= 2; period++) {
        train(backend, GGML_OPT_OPTIMIZER_TYPE_ADAMW, GGML_OPT_LOSS_TYPE_CROSS_ENTROPY, period);
        train(backend, GGML_OPT_OPTIMIZER_TYPE_SGD, GGML_OPT_LOSS_TYPE_MEAN_SQUARED_ERROR, period);
    }
    ggml_backend_free(backend);
    return 0;
}
