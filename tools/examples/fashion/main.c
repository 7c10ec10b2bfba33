/* Trains a small CNN on Fashion-MNIST, saves it as GGUF, and tests what it reads back from that file. */
#include "network.h"

#include <stdlib.h>
#include <unistd.h>

enum { BATCH_SIZE = 50, DEFAULT_EPOCHS = 4, GRAPH_MEMORY = 1 << 16 };

struct schedule {
    int64_t step, n_steps;
};

/* The learning rate falls in a line to zero. */
static struct ggml_opt_optimizer_params next_step(void *data) {
    struct schedule *schedule = data;
    struct ggml_opt_optimizer_params params = ggml_opt_get_default_optimizer_params(NULL);
    params.adamw.alpha = 3e-3F * (1 - (float)schedule->step++ / (float)schedule->n_steps);
    params.adamw.wd = 0.05F;
    return params;
}

/* Trains for `n_epochs`, or with none only evaluates. `result` holds the last pass. */
static bool run(ggml_backend_sched_t scheduler, struct ggml_context *weights, ggml_opt_dataset_t images, int n_epochs,
                ggml_opt_result_t result) {
    struct schedule schedule = {0, n_epochs * ggml_opt_dataset_ndata(images) / BATCH_SIZE};
    struct ggml_opt_params params = ggml_opt_default_params(scheduler, GGML_OPT_LOSS_TYPE_CROSS_ENTROPY);
    params.ctx_compute = ggml_init((struct ggml_init_params){.mem_size = GRAPH_MEMORY, .no_alloc = true});
    params.inputs = ggml_new_tensor_4d(params.ctx_compute, GGML_TYPE_F32, SIDE, SIDE, 1, BATCH_SIZE);
    params.outputs = network_build(params.ctx_compute, weights, params.inputs);
    params.build_type = n_epochs ? GGML_OPT_BUILD_TYPE_OPT : GGML_OPT_BUILD_TYPE_FORWARD;
    params.get_opt_pars = next_step;
    params.get_opt_pars_ud = &schedule;

    ggml_opt_context_t trainer = params.outputs ? ggml_opt_init(params) : NULL;
    for (int epoch = 0; epoch < GGML_MAX(n_epochs, 1); epoch++) {
        ggml_opt_result_reset(result);
        ggml_opt_dataset_shuffle(trainer, images, -1);
        ggml_opt_epoch(trainer, images, result, result, n_epochs ? -1 : 0, ggml_opt_epoch_callback_progress_bar, NULL);
    }
    const bool ok = trainer && !ggml_opt_error(trainer);
    ggml_opt_free(trainer);
    ggml_free(params.ctx_compute);
    return ok;
}

static bool train_or_test(ggml_backend_sched_t scheduler, const char *folder, const char *path, int n_epochs) {
    struct ggml_context *weights = n_epochs ? network_new() : network_load(path);
    ggml_opt_dataset_t images = weights ? images_read(folder, n_epochs ? "train" : "t10k") : NULL;
    ggml_opt_result_t result = ggml_opt_result_init();
    const bool ok = images && result && run(scheduler, weights, images, n_epochs, result) &&
                    (!n_epochs || network_save(weights, path));
    double accuracy;
    ggml_opt_result_accuracy(result, &accuracy, NULL);
    if (ok && !n_epochs) printf("test accuracy %.2f%%\n", 100 * accuracy);
    ggml_opt_result_free(result);
    ggml_opt_dataset_free(images);
    ggml_free(weights);
    return ok;
}

int main(int argc, char **argv) {
    int n_threads = 0, n_epochs = DEFAULT_EPOCHS, flag;
    while ((flag = getopt(argc, argv, "t:e:")) != -1 && flag != '?')
        *(flag == 't' ? &n_threads : &n_epochs) = atoi(optarg);
    if (flag == '?' || argc - optind != 2 || n_epochs < 0) {
        fprintf(stderr, "usage: %s [-t THREADS] [-e EPOCHS] DATASET_FOLDER MODEL.gguf\n  -e 0  only test the model\n",
                argv[0]);
        return 2;
    }
    const char *folder = argv[optind], *path = argv[optind + 1];
    ggml_backend_t backend = ggml_backend_cpu_init();
    ggml_backend_cpu_set_n_threads(backend, n_threads);
    ggml_backend_sched_t scheduler = ggml_backend_sched_new(&backend, NULL, 1, GGML_DEFAULT_GRAPH_SIZE, false, false);

    const bool ok = scheduler && (!n_epochs || train_or_test(scheduler, folder, path, n_epochs)) &&
                    train_or_test(scheduler, folder, path, 0);
    if (!ok) fprintf(stderr, "error: %s\n", ggml_last_error()->message);
    ggml_backend_sched_free(scheduler);
    ggml_backend_free(backend);
    return !ok;
}
