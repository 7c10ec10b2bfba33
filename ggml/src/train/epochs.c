/* Loops over a dataset. */
#include "backend/interface.h"
#include "core/tensor.h"
#include "train/trainer.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

void ggml_opt_epoch_callback_progress_bar(bool train, ggml_opt_context_t opt_ctx, ggml_opt_dataset_t dataset,
                                          ggml_opt_result_t result, int64_t ibatch, int64_t ibatch_max,
                                          int64_t t_start_us) {
    GGML_UNUSED(opt_ctx);
    GGML_UNUSED(dataset);
    const bool is_terminal = isatty(STDERR_FILENO), is_last = ibatch >= ibatch_max;
    if (ibatch < 1 || (!is_terminal && !is_last)) return; /* a log gets only the finished line */
    static const char full[] = "####################";
    const int width = sizeof full - 1;
    double loss, accuracy;
    ggml_opt_result_loss(result, &loss, NULL);
    ggml_opt_result_accuracy(result, &accuracy, NULL);
    fprintf(stderr, "%s%-8s [%-*.*s] %" PRId64 "/%" PRId64 "  loss %.4f", is_terminal ? "\r\033[K" : "",
            train ? "train" : "evaluate", width, is_last ? width : (int)(width * ibatch / ibatch_max), full, ibatch,
            ibatch_max, loss);
    if (!isnan(accuracy)) fprintf(stderr, "  accuracy %.2f%%", 100 * accuracy);
    fprintf(stderr, "  %.1f s%s", (double)(ggml_time_us() - t_start_us) / 1e6, is_last ? "\n" : "");
}

static void run_batches(ggml_opt_context_t opt, ggml_opt_dataset_t dataset, bool train, int64_t first, int64_t end,
                        ggml_opt_result_t result, ggml_opt_epoch_callback callback) {
    const int64_t start = ggml_time_us();
    for (int64_t batch = first; batch < end; batch++) {
        ggml_opt_alloc(opt, train);
        if (ggml_opt_error(opt)) return;
        ggml_opt_dataset_get_batch(dataset, opt->params.inputs, opt->labels, batch);
        trainer_check(opt, !tensor_has_failed_write(opt->params.inputs));
        ggml_opt_eval(opt, result);
        if (callback && !ggml_opt_error(opt))
            callback(train, opt, dataset, result, batch - first + 1, end - first, start);
    }
}

/* Returns 0 unless the inputs hold whole points. */
static int64_t points_in(const struct ggml_tensor *inputs, ggml_opt_dataset_t dataset) {
    if (!REQUIRE_ARGUMENT(dataset, "dataset") || !REQUIRE_ARGUMENT(inputs, "tensor of inputs")) return 0;
    const struct ggml_tensor *data = ggml_opt_dataset_data(dataset);
    if (!ggml_is_empty(inputs) && ggml_nelements(inputs) % data->ne[0] == 0)
        return ggml_nelements(inputs) / data->ne[0];
    return ggml_set_error(GGML_ERROR_INVALID, "%s is not whole rows of %s", TENSOR_TEXT(inputs), TENSOR_TEXT(data));
}

static bool require_whole_batches(int64_t n_points, int64_t batch_size) {
    return (batch_size > 0 && n_points % batch_size == 0) ||
           ggml_set_error(GGML_ERROR_INVALID, "%" PRId64 " points are not whole batches of %" PRId64, n_points,
                          batch_size);
}

void ggml_opt_epoch(ggml_opt_context_t opt_ctx, ggml_opt_dataset_t dataset, ggml_opt_result_t result_train,
                    ggml_opt_result_t result_eval, int64_t idata_split, ggml_opt_epoch_callback callback_train,
                    ggml_opt_epoch_callback callback_eval) {
    if (!opt_ctx || !trainer_check(opt_ctx, opt_ctx->is_static ||
                                                ggml_set_error(GGML_ERROR_INVALID, "an epoch needs static graphs")))
        return;
    const int64_t size = points_in(opt_ctx->params.inputs, dataset), n_points = ggml_opt_dataset_ndata(dataset);
    const int64_t split = idata_split < 0 ? n_points : idata_split;
    if (!trainer_check(opt_ctx, size && require_whole_batches(n_points, size) && require_whole_batches(split, size)) ||
        !size)
        return;
    run_batches(opt_ctx, dataset, true, 0, split / size, result_train, callback_train);
    run_batches(opt_ctx, dataset, false, split / size, n_points / size, result_eval, callback_eval);
}

void ggml_opt_fit(ggml_backend_sched_t backend_sched, struct ggml_context *ctx_compute, struct ggml_tensor *inputs,
                  struct ggml_tensor *outputs, ggml_opt_dataset_t dataset, enum ggml_opt_loss_type loss_type,
                  enum ggml_opt_optimizer_type optimizer, ggml_opt_get_optimizer_params get_opt_pars, int64_t nepoch,
                  int64_t nbatch_logical, float val_split, bool silent) {
    ggml_clear_error();
    const int64_t size = points_in(inputs, dataset), n_points = ggml_opt_dataset_ndata(dataset);
    if (!size || !require_whole_batches(n_points, nbatch_logical) || !require_whole_batches(nbatch_logical, size))
        return;
    if (!(val_split >= 0 && val_split < 1)) {
        ggml_set_error(GGML_ERROR_INVALID, "val_split is %g, but must be from 0 to less than 1", val_split);
        return;
    }
    const int64_t n_batches = n_points / nbatch_logical,
                  split = (int64_t)((1 - val_split) * (float)n_batches) * nbatch_logical;
    int64_t epoch = 1;
    ggml_opt_context_t opt = ggml_opt_init(
        (struct ggml_opt_params){backend_sched, ctx_compute, inputs, outputs, loss_type, GGML_OPT_BUILD_TYPE_OPT,
                                 (int32_t)(nbatch_logical / size), get_opt_pars, &epoch, optimizer});
    ggml_opt_result_t trained = ggml_opt_result_init(), validated = ggml_opt_result_init();
    const ggml_opt_epoch_callback show = silent ? NULL : ggml_opt_epoch_callback_progress_bar;
    if (n_batches > 1) ggml_opt_dataset_shuffle(opt, dataset, -1);
    for (; epoch <= nepoch && trainer_check(opt, trained && validated); epoch++) {
        if (!silent) fprintf(stderr, "epoch %" PRId64 " of %" PRId64 "\n", epoch, nepoch);
        if (split > nbatch_logical) ggml_opt_dataset_shuffle(opt, dataset, split);
        ggml_opt_result_reset(trained);
        ggml_opt_result_reset(validated);
        ggml_opt_epoch(opt, dataset, trained, validated, split, show, show);
    }
    ggml_opt_result_free(validated);
    ggml_opt_result_free(trained);
    ggml_opt_free(opt);
}
