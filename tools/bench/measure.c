#include "measure.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "model/workload.h"
#include "util/utf8_stream.h"

struct spread {
    double mean, deviation;
};

static struct spread spread_of(const json_t *samples) {
    const size_t count = json_array_size(samples);
    double mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++) mean += json_number_value(json_array_get(samples, i)) / (double)count;
    for (size_t i = 0; i < count; i++) squares += pow(json_number_value(json_array_get(samples, i)) - mean, 2);
    return (struct spread){mean, count > 1 ? sqrt(squares / (double)(count - 1)) : 0};
}

/* Evaluates the tokens on top of the test's depth, and forgets them again. */
static bool run_once(struct llama_context *ctx, int32_t n_depth, int32_t n_prompt, int32_t n_gen) {
    return workload_prompts(ctx, 0, 1, n_prompt) && workload_generate(ctx, 0, 1, n_gen) &&
           llama_memory_seq_rm(llama_get_memory(ctx), 0, n_depth, -1);
}

static bool take_samples(const struct bench_test *test, const struct bench_options *options, json_t *times,
                         json_t *speeds) {
    struct llama_context_params params = test->context;
    params.n_ctx = test->n_depth + test->n_prompt + test->n_gen;
    struct llama_context *ctx = llama_init_from_model(test->model, params);
    const int32_t n_warmup = GGML_MIN(test->n_prompt, (int32_t)params.n_ubatch);
    bool ok = ctx && workload_prompts(ctx, 0, 1, test->n_depth) &&
              (options->no_warmup || run_once(ctx, test->n_depth, n_warmup, test->n_gen > 0));

    ggml_cpu_profile_enable(options->model.machine.profile);
    for (int32_t run = 0; ok && run < options->repetitions; run++) {
        const int64_t start = llama_time_us();
        ok = run_once(ctx, test->n_depth, test->n_prompt, test->n_gen);
        const int64_t elapsed_us = llama_time_us() - start, ns = 1000 * GGML_MAX(elapsed_us, 1);
        json_array_append_new(times, json_integer(ns));
        json_array_append_new(speeds, json_real((test->n_prompt + test->n_gen) * 1e9 / (double)ns));
    }
    llama_free(ctx);
    return ok;
}

static json_t *json_text(const char *bytes) {
    struct text text = {0};
    json_t *string = utf8_append_valid(&text, bytes, strlen(bytes)) ? json_string(text_string(&text)) : NULL;
    text_free(&text);
    return string;
}

static const char *backend_name(ggml_backend_dev_t device) {
    return ggml_backend_reg_name(ggml_backend_dev_backend_reg(device));
}

/* Joins a text for each of the model's devices. If `merges`, neighbours with the same text give one. */
static json_t *list_devices(const struct llama_model *model, const char *(*text_of)(ggml_backend_dev_t), bool merges,
                            const char *none) {
    struct text list = {0};
    const char *previous = "";
    for (size_t i = 0; llama_model_device(model, i); i++) {
        const char *text = text_of(llama_model_device(model, i));
        if (!merges || strcmp(text, previous) != 0) text_printf(&list, "%s%s", i == 0 ? "" : merges ? "," : ", ", text);
        previous = text;
    }
    json_t *string = json_text(list.size ? list.data : none);
    text_free(&list);
    return string;
}

static json_t *describe(const struct bench_test *test, const struct bench_options *options, json_t *times,
                        json_t *speeds) {
    char model_type[128] = "", date[32] = "";
    llama_model_desc(test->model, model_type, sizeof model_type);
    const time_t now = time(NULL);
    strftime(date, sizeof date, "%FT%TZ", gmtime(&now));
    const struct llama_context_params *context = &test->context;
    const struct placement_options *placement = test->placement;
    const struct spread ns = spread_of(times), speed = spread_of(speeds);
    const struct {
        const char *name;
        json_t *value;
    } fields[] = {
        {"build_commit", json_string("cria-" CRIA_VERSION)},
        {"cpu_info", json_text(ggml_backend_dev_description(ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU)))},
        {"cpu_isa", json_string(ggml_cpu_isa_name())},
        {"gpu_info", list_devices(test->model, ggml_backend_dev_description, false, "")},
        {"backends", list_devices(test->model, backend_name, true, "CPU")},
        {"model_filename", json_text(test->model_name)},
        {"model_type", json_text(model_type)},
        {"model_size", json_integer((json_int_t)llama_model_size(test->model))},
        {"model_n_params", json_integer((json_int_t)llama_model_n_params(test->model))},
        {"n_batch", json_integer(context->n_batch)},
        {"n_ubatch", json_integer(context->n_ubatch)},
        {"n_threads", json_integer(context->n_threads)},
        {"type_k", json_string(ggml_type_name(context->type_k))},
        {"type_v", json_string(ggml_type_name(context->type_v))},
        {"n_gpu_layers", json_integer(llama_model_n_gpu_layers(test->model))},
        {"n_cpu_moe", json_integer(placement->n_blocks_with_experts_on_cpu)},
        {"split_mode", json_string(placement->split_mode == LLAMA_SPLIT_MODE_NONE ? "none" : "layer")},
        {"main_gpu", json_integer(placement->main_gpu)},
        {"no_kv_offload", json_boolean(!context->offload_kqv)},
        {"no_op_offload", json_integer(!context->op_offload)},
        {"devices", json_text(placement->devices ? placement->devices : "auto")},
        {"tensor_split", json_text(placement->shares ? placement->shares : "0.00")},
        {"tensor_buft_overrides",
         json_text(placement->tensor_overrides.count ? placement->tensor_overrides.values[0] : "none")},
        {"flash_attn", json_true()},
        {"use_mmap", json_boolean(options->model.load.use_mmap)},
        {"repack", json_boolean(options->model.machine.repack)},
        {"n_prompt", json_integer(test->n_prompt)},
        {"n_gen", json_integer(test->n_gen)},
        {"n_depth", json_integer(test->n_depth)},
        {"test_time", json_string(date)},
        {"avg_ns", json_integer(llround(ns.mean))},
        {"stddev_ns", json_integer(llround(ns.deviation))},
        {"avg_ts", json_real(speed.mean)},
        {"stddev_ts", json_real(speed.deviation)},
        {"samples_ns", json_incref(times)},
        {"samples_ts", json_incref(speeds)},
    };
    json_t *result = json_object();
    bool ok = true;
    for (size_t i = 0; i < GGML_COUNTOF(fields); i++)
        ok &= !json_object_set_new(result, fields[i].name, fields[i].value);
    if (ok) return result;
    json_decref(result);
    ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory");
    return NULL;
}

json_t *bench_measure(const struct bench_test *test, const struct bench_options *options) {
    json_t *times = json_array(), *speeds = json_array();
    json_t *result = take_samples(test, options, times, speeds) ? describe(test, options, times, speeds) : NULL;
    json_decref(times);
    json_decref(speeds);
    return result;
}
