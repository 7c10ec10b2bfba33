/* llama-bench: prompt and generation speed, for every combination of the settings given. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "flags/tool.h"
#include "measure.h"

struct bench {
    struct bench_options options;
    struct report report;
};

static bool run_test(struct bench *bench, struct bench_test test, int32_t n_prompt, int32_t n_gen) {
    if (n_prompt + n_gen == 0) return true;
    test.n_prompt = n_prompt;
    test.n_gen = n_gen;
    json_t *result = bench_measure(&test, &bench->options);
    if (!result) return false;
    report_add(&bench->report, result);
    json_decref(result);
    machine_print_profile(&bench->options.model.machine);
    return true;
}

static bool run_tests(struct bench *bench, struct bench_test test) {
    const struct bench_options *options = &bench->options;
    const struct flag_numbers *pairs = &options->prompt_gen_pairs;
    bool ok = true;
    for (size_t i = 0; ok && i < options->n_prompt.count; i++)
        ok = run_test(bench, test, options->n_prompt.values[i], 0);
    for (size_t i = 0; ok && i < options->n_gen.count; i++) ok = run_test(bench, test, 0, options->n_gen.values[i]);
    for (size_t i = 0; ok && i < pairs->count; i += 2)
        ok = run_test(bench, test, pairs->values[i], pairs->values[i + 1]);
    return ok;
}

/* Reads `combination` as a number with a digit per list, and takes its lowest digit. */
static int32_t pick(const struct flag_numbers *list, size_t *combination) {
    const int32_t value = list->values[*combination % list->count];
    *combination /= list->count;
    return value;
}

static bool run_settings(struct bench *bench, struct bench_test test) {
    const struct bench_options *options = &bench->options;
    for (size_t combination = 0;; combination++) {
        size_t rest = combination;
        test.n_depth = pick(&options->n_depth, &rest);
        test.context.n_threads = test.context.n_threads_batch = pick(&options->n_threads, &rest);
        test.context.op_offload = !pick(&options->no_op_offload, &rest);
        test.context.type_v = pick(&options->type_v, &rest);
        test.context.type_k = pick(&options->type_k, &rest);
        test.context.n_ubatch = pick(&options->n_ubatch, &rest);
        test.context.n_batch = pick(&options->n_batch, &rest);
        if (rest) return true;
        if (!run_tests(bench, test)) return false;
    }
}

static const char *pick_text(const struct flag_strings *list, size_t *combination) {
    if (list->count == 0) return NULL;
    const char *value = list->values[*combination % list->count];
    *combination /= list->count;
    return value;
}

static uint32_t largest(const struct flag_numbers *list) {
    int32_t most = 0;
    for (size_t i = 0; i < list->count; i++) most = GGML_MAX(most, list->values[i]);
    return most;
}

/* Devices keep room for the largest of the tests. */
static void size_for_all_tests(struct llama_context_params *context, const struct bench_options *options) {
    const uint32_t alone = GGML_MAX(largest(&options->n_prompt), largest(&options->n_gen));
    context->n_ctx = largest(&options->n_depth) + GGML_MAX(alone, 2 * largest(&options->prompt_gen_pairs));
    context->n_batch = largest(&options->n_batch);
    context->n_ubatch = largest(&options->n_ubatch);
    context->type_k = options->type_k.values[0];
    context->type_v = options->type_v.values[0];
}

static bool run_model(struct bench *bench, const char *name, bool is_repo) {
    const struct bench_options *lists = &bench->options;
    struct model_options options = lists->model;
    struct placement_options *placement = &options.placement;
    *(is_repo ? &options.source.repo : &options.source.path) = name;
    size_for_all_tests(&options.context, lists);
    for (size_t combination = 0;; combination++) {
        size_t rest = combination;
        options.context.offload_kqv = !pick(&lists->no_kv_offload, &rest);
        placement->tensor_overrides.values[0] = pick_text(&lists->tensor_overrides, &rest);
        placement->tensor_overrides.count = lists->tensor_overrides.count > 0;
        placement->shares = pick_text(&lists->shares, &rest);
        placement->devices = pick_text(&lists->devices, &rest);
        placement->main_gpu = pick(&lists->main_gpu, &rest);
        placement->split_mode = pick(&lists->split_mode, &rest);
        placement->n_blocks_with_experts_on_cpu = pick(&lists->n_cpu_moe, &rest);
        placement->n_gpu_layers = pick(&lists->n_gpu_layers, &rest);
        if (rest) return true;
        const struct bench_test test = {.model_name = name,
                                        .model = model_options_load(&options),
                                        .placement = placement,
                                        .context = options.context};
        const bool ok = test.model && run_settings(bench, test);
        llama_model_free(test.model);
        if (!ok) return false;
    }
}

static bool run_models(struct bench *bench, const struct flag_strings *lists, bool are_repos) {
    bool ok = true;
    for (size_t i = 0; ok && i < lists->count; i++) {
        char *list = ggml_heap_strdup(lists->values[i]);
        if (!list) return false;
        const char *separators = access(list, F_OK) == 0 ? "" : ",";
        for (char *rest = list; ok && rest;) ok = run_model(bench, strsep(&rest, separators), are_repos);
        free(list);
    }
    return ok;
}

static struct report start_report(const struct bench_options *options) {
    const struct {
        const char *field;
        bool is_given;
    } settings[REPORT_MAX_SETTINGS] = {
        {"n_gpu_layers", options->n_gpu_layers.given},
        {"n_cpu_moe", options->n_cpu_moe.given},
        {"n_batch", options->n_batch.given},
        {"n_ubatch", options->n_ubatch.given},
        {"type_k", options->type_k.given},
        {"type_v", options->type_v.given},
        {"split_mode", options->split_mode.given},
        {"main_gpu", options->main_gpu.given},
        {"no_kv_offload", options->no_kv_offload.given},
        {"no_op_offload", options->no_op_offload.given},
        {"devices", options->devices.count > 0},
        {"tensor_split", options->shares.count > 0},
        {"tensor_buft_overrides", options->tensor_overrides.count > 0},
    };
    struct report report = {.format = options->format};
    for (size_t i = 0; i < GGML_COUNTOF(settings); i++) {
        if (settings[i].is_given) report.settings[report.n_settings++] = settings[i].field;
    }
    return report;
}

int main(int argc, char **argv) {
    static struct bench bench;
    const struct bench_options *options = &bench.options;
    bench_options_parse(&bench.options, argc, argv);
    bench.report = start_report(options);
    const bool ok =
        machine_start(&options->model.machine) &&
        (options->paths.count + options->repos.count ||
         ggml_set_error(GGML_ERROR_INVALID, "name a model, with -m PATH or -hf OWNER/NAME")) &&
        run_models(&bench, &options->paths, false) && run_models(&bench, &options->repos, true) &&
        (bench.report.n_rows || ggml_set_error(GGML_ERROR_INVALID, "nothing to time: -p and -n are both 0"));
    report_end(&bench.report);
    bench_options_release(&bench.options);
    return tool_finish(ok);
}
