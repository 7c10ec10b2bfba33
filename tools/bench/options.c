#include "options.h"

#include <stdlib.h>
#include <string.h>

#include "flags/tool.h"
#include "flags/value.h"

enum { MAX_TOKENS = 1 << 24, MAX_REPETITIONS = 100000 };

static const struct flag_choice formats[] = {
    {"md", REPORT_MARKDOWN}, {"json", REPORT_JSON}, {"jsonl", REPORT_JSON_LINES}, {"csv", REPORT_CSV}, {NULL, 0},
};

#define FIELD(name) FLAG_FIELD(struct bench_options, name)

static bool add_pair(void *user_options, const char *text) {
    static const struct flag pairs = {FIELD(prompt_gen_pairs), FLAG_RANGE(0, MAX_TOKENS)};
    struct bench_options *options = user_options;
    const size_t before = options->prompt_gen_pairs.count;
    return flag_set(&pairs, options, text) &&
           (options->prompt_gen_pairs.count == before + 2 ||
            ggml_set_error(GGML_ERROR_INVALID, "expected two numbers, as in 512,128, found '%s'", text));
}

static const struct flag test_flags[] = {
    {"-p --n-prompt", "N,...", "time a prompt of this many tokens", FIELD(n_prompt), FLAG_RANGE(0, MAX_TOKENS)},
    {"-n --n-gen", "N,...", "time generating this many tokens", FIELD(n_gen), FLAG_RANGE(0, MAX_TOKENS)},
    {"-pg", "P,N", "time a prompt and the generation after it together", .apply = add_pair},
    {"-d --n-depth", "N,...", "tokens already in the context", FIELD(n_depth), FLAG_RANGE(0, MAX_TOKENS)},
    {"-t --threads", "N,...", "threads", FIELD(n_threads), FLAG_RANGE(1, GGML_MAX_N_THREADS)},
    {"-b --batch-size", "N,...", "most tokens in one step", FIELD(n_batch), FLAG_AT_LEAST(1)},
    {"-ub --ubatch-size", "N,...", "most tokens computed at once", FIELD(n_ubatch), FLAG_AT_LEAST(1)},
    {"-ctk --cache-type-k", "TYPE,...", "how keys are cached", FIELD(type_k), .choices = model_cache_types},
    {"-ctv --cache-type-v", "TYPE,...", "how values are cached", FIELD(type_v), .choices = model_cache_types},
    {"-r --repetitions", "N", "timed runs of each test", FIELD(repetitions), FLAG_RANGE(1, MAX_REPETITIONS)},
    {"--no-warmup", NULL, "skip the short untimed run before each test", FIELD(no_warmup)},
    {"-o --output", "FORMAT", "how to print the results", FIELD(format), .choices = formats},
    {"-fa --flash-attn", "0|1", "no effect: attention is always fused", FLAG_IGNORED},
};

static bool add_settings(struct flag_strings *settings, const char *text) {
    for (size_t length;; text += length + 1) {
        length = strcspn(text, ",");
        if (settings->count == FLAG_MAX_VALUES)
            return ggml_set_error(GGML_ERROR_LIMIT, "over %d values", FLAG_MAX_VALUES);
        const char *setting = settings->values[settings->count++] = ggml_heap_copy(text, length);
        if (!setting || !text[length]) return setting;
    }
}

static bool add_devices(void *options, const char *text) {
    return add_settings(&((struct bench_options *)options)->devices, text);
}

static bool add_shares(void *options, const char *text) {
    return add_settings(&((struct bench_options *)options)->shares, text);
}

static bool add_overrides(void *options, const char *text) {
    return add_settings(&((struct bench_options *)options)->tensor_overrides, text);
}

static const struct flag device_flags[] = {
    {"-ngl --n-gpu-layers", "N,...", "layers for devices (default: as many as fit)", FIELD(n_gpu_layers),
     FLAG_AT_LEAST(-1)},
    {"-dev --device", "NAME/...,...", "devices from --list-devices, or none (default: every GPU)",
     .apply = add_devices},
    {"-ts --tensor-split", "X/...,...", "each device's share of the layers (default: by free memory)",
     .apply = add_shares},
    {"-sm --split-mode", "MODE,...", "none uses only --main-gpu", FIELD(split_mode), .choices = placement_split_modes},
    {"-mg --main-gpu", "INDEX,...", "the device for -sm none", FIELD(main_gpu), FLAG_AT_LEAST(0)},
    {"-ot --override-tensor", "PATTERN=DEVICE;...,...", "put the tensors that match on a device",
     .apply = add_overrides},
    {"-cmoe --cpu-moe", NULL, "keep all experts on the CPU", FIELD(model.placement.experts_on_cpu)},
    {"-ncmoe --n-cpu-moe", "N,...", "keep the experts of the first N layers on the CPU", FIELD(n_cpu_moe),
     FLAG_RANGE(0, PLACEMENT_MAX_BLOCKS)},
    {"-nkvo --no-kv-offload", "0|1,...", "keep the cache on the CPU", FIELD(no_kv_offload), FLAG_RANGE(0, 1)},
    {"-nopo --no-op-offload", "0|1,...", "let no GPU borrow the CPU's weights", FIELD(no_op_offload), FLAG_RANGE(0, 1)},
};

static const struct flag model_flags[] = {
    {"-m --model", "PATH,...", "GGUF files, or folders with safetensors checkpoints", FIELD(paths)},
    {"-hf -hfr --hf-repo", "OWNER/NAME[:QUANT],...", "Hugging Face repositories", FIELD(repos)},
    {"-mmp --mmap", "0|1", "map the file instead of reading it", FIELD(model.load.use_mmap)},
};

static struct flag_numbers only(int32_t value) { return (struct flag_numbers){.values = {value}, .count = 1}; }

void bench_options_parse(struct bench_options *options, int argc, char *const *argv) {
    const struct model_options model = model_options_default();
    *options = (struct bench_options){
        .model = model,
        .n_prompt = only(512),
        .n_gen = only(128),
        .n_depth = only(0),
        .n_batch = only((int32_t)model.context.n_batch),
        .n_ubatch = only((int32_t)model.context.n_ubatch),
        .type_k = only(model.context.type_k),
        .type_v = only(model.context.type_v),
        .n_threads = only(ggml_cpu_default_threads()),
        .n_gpu_layers = only(model.placement.n_gpu_layers),
        .n_cpu_moe = only(0),
        .split_mode = only(model.placement.split_mode),
        .main_gpu = only(0),
        .no_kv_offload = only(0),
        .no_op_offload = only(0),
        .repetitions = 5,
    };
    const struct flag_group groups[] = {
        FLAG_GROUP("Models", model_flags, options), model_fetch_flags(&options->model.source),
        FLAG_GROUP("Tests", test_flags, options),   FLAG_GROUP("Devices", device_flags, options),
        machine_flags(&options->model.machine),
    };
    const struct command command = {"llama-bench", "-m MODEL [options]",
                                    "Measures prompt and generation speed, for every combination of the values given.\n"
                                    "A list may hold ranges: 1-4, 0-4096+1024 or 1-64*2.",
                                    groups, GGML_COUNTOF(groups)};
    tool_start(&command, argc, argv);
}

void bench_options_release(struct bench_options *options) {
    const struct flag_strings *lists[] = {&options->devices, &options->shares, &options->tensor_overrides};
    for (size_t i = 0; i < GGML_COUNTOF(lists); i++) {
        for (size_t k = 0; k < lists[i]->count; k++) free((void *)lists[i]->values[k]);
    }
}
