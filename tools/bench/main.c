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
        test.context.type_v = pick(&options->type_v, &rest);
        test.context.type_k = pick(&options->type_k, &rest);
        test.context.n_ubatch = pick(&options->n_ubatch, &rest);
        test.context.n_batch = pick(&options->n_batch, &rest);
        if (rest) return true;
        if (!run_tests(bench, test)) return false;
    }
}

static bool run_model(struct bench *bench, const char *name, bool is_repo) {
    struct model_options options = bench->options.model;
    *(is_repo ? &options.source.repo : &options.source.path) = name;
    const struct bench_test test = {
        .model_name = name, .model = model_options_load(&options), .context = options.context};
    const bool ok = test.model && run_settings(bench, test);
    llama_model_free(test.model);
    return ok;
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
    struct report report = {.format = options->format};
    if (options->n_batch.given) report.settings[report.n_settings++] = "n_batch";
    if (options->n_ubatch.given) report.settings[report.n_settings++] = "n_ubatch";
    if (options->type_k.given) report.settings[report.n_settings++] = "type_k";
    if (options->type_v.given) report.settings[report.n_settings++] = "type_v";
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
    return tool_finish(ok);
}
