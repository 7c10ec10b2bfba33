/* llama-quantize: a GGUF file or a checkpoint, with smaller weights. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "flags/tool.h"
#include "guidance.h"
#include "model/converted.h"
#include "util/interrupt.h"
#include "util/progress.h"
#include "util/staged_file.h"

struct report {
    bool lists_tensors;
    double old_size, new_size, n_weights;
    struct progress progress;
};

static void count_tensor(const struct llama_quantized_tensor *tensor, void *user_data) {
    struct report *report = user_data;
    const int64_t n_rows = tensor->shape[1] * tensor->shape[2] * tensor->shape[3];
    report->old_size += (double)tensor->old_size;
    report->new_size += (double)tensor->new_size;
    report->n_weights += (double)tensor->shape[0] * (double)n_rows;
    if (!report->lists_tensors) return;
    printf("%-40s %7" PRId64 " x %-7" PRId64 " %7s -> %-7s %10.2f MB\n", tensor->name, tensor->shape[0], n_rows,
           ggml_type_name(tensor->old_type), ggml_type_name(tensor->new_type), (double)tensor->new_size / 1e6);
}

static bool show_progress(uint64_t done, uint64_t total, void *report) {
    progress_update(&((struct report *)report)->progress, done, total);
    return !interrupt_pending();
}

static void summarize(const struct options *options, const struct report *report) {
    char sizes[128];
    snprintf(sizes, sizeof sizes, "%.2f MB of weights from %.2f MB, at %.2f bits each", report->new_size / 1e6,
             report->old_size / 1e6, 8 * report->new_size / GGML_MAX(report->n_weights, 1));
    if (options->params.dry_run) {
        printf("Total: %s\n", sizes);
    } else {
        tool_note("Wrote %s%s: %s", options->output, options->params.keep_split ? "-*.gguf" : "", sizes);
    }
}

static bool quantize(const struct options *options, const char *input) {
    struct guidance guidance = {0};
    struct report report = {.lists_tensors = options->params.dry_run, .progress.label = "Quantizing"};
    struct llama_model_quantize_params params = options->params;
    struct llama_model_kv_override *metadata =
        guidance_gather(&guidance, options, input) ? guidance_metadata(&guidance, options) : NULL;
    params.kv_overrides = metadata;
    params.imatrix = guidance.importances.items;
    const struct llama_quantize_extras extras = {
        .covariances = guidance.covariances,
        .target_size = options->target_size,
        .sensitivities = guidance.sensitivities.items,
        .on_tensor = count_tensor,
        .on_progress = show_progress,
        .user_data = &report,
    };
    const bool ok = metadata && llama_model_quantize_with(input, options->output, &params, &extras);
    progress_end(&report.progress);
    if (ok) summarize(options, &report);
    free(metadata);
    guidance_free(&guidance);
    return ok;
}

static bool run(const struct options *options) {
    struct stat status;
    if (!options->params.dry_run && !options->params.keep_split && !staged_file_check(options->output)) return false;
    if (stat(options->input, &status) != 0 || !S_ISDIR(status.st_mode)) return quantize(options, options->input);
    char *converted = converted_for_mix(options->input, NULL, options->params.ftype, options->output);
    const bool ok = converted && quantize(options, converted);
    if (converted) unlink(converted);
    free(converted);
    return ok;
}

int main(int argc, char **argv) {
    struct options options;
    options_parse(&options, argc, argv);
    interrupt_catch_with_termination();
    const bool ok = run(&options);
    options_free(&options);
    return tool_finish(ok);
}
