#include "model/placement.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "flags/tool.h"
#include "flags/value.h"

#define EXPERT_MATRICES "\\.ffn_(up|down|gate|gate_up)_exps\\."

/* llama-bench has commas between settings, so within one it has the second of these. */
#define LIST_SEPARATORS ",/"
#define OVERRIDE_SEPARATORS ",;"

enum { AS_MANY_AS_FIT = -1 };

const struct flag_choice placement_split_modes[] = {
    {"none", LLAMA_SPLIT_MODE_NONE},
    {"layer", LLAMA_SPLIT_MODE_LAYER},
    {NULL, 0},
};

#define FIELD(name) FLAG_FIELD(struct placement_options, name)

bool placement_set_layers(void *options, const char *text) {
    static const struct flag number = {FIELD(n_gpu_layers)};
    const bool is_auto = strcasecmp(text, "auto") == 0;
    if (!is_auto && strcasecmp(text, "all") != 0) return flag_set(&number, options, text);
    ((struct placement_options *)options)->n_gpu_layers = is_auto ? AS_MANY_AS_FIT : INT32_MAX;
    return true;
}

static const struct flag flags[] = {
    {"-ngl --gpu-layers --n-gpu-layers", "N|auto|all",
     "layers for devices, counted from the output (default: as many as fit)", .apply = placement_set_layers,
     .env = "LLAMA_ARG_N_GPU_LAYERS"},
    {"-dev --device", "NAME,...|none", "devices from --list-devices, in the order of their layers (default: every GPU)",
     FIELD(devices), .env = "LLAMA_ARG_DEVICE"},
    {"-ts --tensor-split", "X,...", "each device's share of the layers (default: by free memory)", FIELD(shares),
     .env = "LLAMA_ARG_TENSOR_SPLIT"},
    {"-fit --fit", "[on|off|auto]", "no effect: what -ngl and -c leave open is always fitted",
     .choices = flag_on_off_auto},
    {"-sm --split-mode", "MODE", "none uses only --main-gpu", FIELD(split_mode), .choices = placement_split_modes,
     .env = "LLAMA_ARG_SPLIT_MODE"},
    {"-mg --main-gpu", "INDEX", "the device for -sm none", FIELD(main_gpu), FLAG_AT_LEAST(-1),
     .env = "LLAMA_ARG_MAIN_GPU"},
    {"-ot --override-tensor", "PATTERN=DEVICE,...",
     "put the tensors that a regular expression matches on a device, or CPU", FIELD(tensor_overrides),
     .env = "LLAMA_ARG_OVERRIDE_TENSOR"},
    {"-cmoe --cpu-moe", NULL, "keep all experts on the CPU", FIELD(experts_on_cpu), .env = "LLAMA_ARG_CPU_MOE"},
    {"-ncmoe --n-cpu-moe", "N", "keep the experts of the first N layers on the CPU",
     FIELD(n_blocks_with_experts_on_cpu), FLAG_RANGE(0, PLACEMENT_MAX_BLOCKS), .env = "LLAMA_ARG_N_CPU_MOE"},
};

struct placement_options placement_options_default(void) {
    return (struct placement_options){.n_gpu_layers = AS_MANY_AS_FIT, .split_mode = LLAMA_SPLIT_MODE_LAYER};
}

struct flag_group placement_flags(struct placement_options *options) {
    return (struct flag_group)FLAG_GROUP("Devices", flags, options);
}

static ggml_backend_dev_t device_named(const char *text, size_t length) {
    char name[GGML_MAX_NAME];
    snprintf(name, sizeof name, "%.*s", (int)length, text);
    ggml_backend_dev_t device = ggml_backend_dev_by_name(name);
    if (!device) ggml_set_error(GGML_ERROR_INVALID, "there is no device '%s'; --list-devices names them", name);
    return device;
}

static bool refuse_length(void) {
    return ggml_set_error(GGML_ERROR_LIMIT, "there can be at most %d devices", PLACEMENT_MAX_DEVICES);
}

static bool parse_devices(const char *text, ggml_backend_dev_t *devices) {
    if (strcasecmp(text, "none") == 0) return true;
    for (size_t count = 0; count < PLACEMENT_MAX_DEVICES; count++) {
        const size_t length = strcspn(text, LIST_SEPARATORS);
        devices[count] = device_named(text, length);
        if (!devices[count] || !text[length]) return devices[count];
        text += length + 1;
    }
    return refuse_length();
}

static bool parse_shares(const char *text, float *shares) {
    const char *at = text;
    for (size_t count = 0; count < PLACEMENT_MAX_DEVICES; count++) {
        char *end;
        shares[count] = strtof(at, &end);
        if (end == at || !isfinite(shares[count]) || shares[count] < 0 || !strchr(LIST_SEPARATORS, *end))
            return ggml_set_error(GGML_ERROR_INVALID, "expected shares as in 3,1, found '%s'", text);
        if (!*end) return true;
        at = end + 1;
    }
    return refuse_length();
}

/* It owns the patterns, and is ended by a NULL one. */
struct override_list {
    struct llama_model_tensor_buft_override *items;
    size_t count, capacity;
};

static bool add_override(struct override_list *list, char *pattern, ggml_backend_buffer_type_t type) {
    if (!pattern || !GGML_RESERVE(list->items, list->capacity, list->count + 2)) {
        free(pattern);
        return false;
    }
    list->items[list->count++] = (struct llama_model_tensor_buft_override){pattern, type};
    list->items[list->count] = (struct llama_model_tensor_buft_override){0};
    return true;
}

/* A pattern runs up to the equals sign, so it may have commas of its own. */
static bool parse_overrides(const char *text, struct override_list *list) {
    do {
        const char *name = strchr(text, '=');
        if (!name) return ggml_set_error(GGML_ERROR_INVALID, "expected PATTERN=DEVICE, found '%s'", text);
        const size_t length = strcspn(++name, OVERRIDE_SEPARATORS);
        ggml_backend_dev_t device = device_named(name, length);
        if (!device || !add_override(list, ggml_heap_copy(text, name - 1 - text), ggml_backend_dev_buffer_type(device)))
            return false;
        text = name + length + (name[length] != '\0');
    } while (*text);
    return true;
}

static bool list_overrides(const struct placement_options *options, struct override_list *list) {
    ggml_backend_buffer_type_t cpu = ggml_backend_cpu_buffer_type();
    for (size_t i = 0; i < options->tensor_overrides.count; i++) {
        if (!parse_overrides(options->tensor_overrides.values[i], list)) return ggml_prefix_error("--override-tensor");
    }
    for (int32_t block = 0; block < options->n_blocks_with_experts_on_cpu; block++) {
        if (!add_override(list, ggml_heap_printf("blk\\.%d" EXPERT_MATRICES, block), cpu)) return false;
    }
    return !options->experts_on_cpu || add_override(list, ggml_heap_strdup(EXPERT_MATRICES), cpu);
}

struct llama_model *placement_load(const struct placement_options *options, const char *path,
                                   struct llama_model_params params, const struct llama_context_params *context) {
    ggml_backend_dev_t devices[PLACEMENT_MAX_DEVICES + 1] = {0};
    float shares[PLACEMENT_MAX_DEVICES] = {0};
    struct override_list overrides = {0};
    const bool names_devices = options->devices && strcasecmp(options->devices, "auto") != 0;
    const bool is_valid =
        (!names_devices || parse_devices(options->devices, devices) || ggml_prefix_error("--device")) &&
        (!options->shares || parse_shares(options->shares, shares) || ggml_prefix_error("--tensor-split")) &&
        list_overrides(options, &overrides);
    if (names_devices) params.devices = devices;
    params.n_gpu_layers = options->n_gpu_layers;
    params.tensor_split = shares;
    params.split_mode = options->split_mode;
    params.main_gpu = options->main_gpu;
    params.tensor_buft_overrides = overrides.items;
    struct llama_model *model = is_valid ? llama_model_load_for_context(&path, 1, params, context) : NULL;
    if (model && *llama_model_placement(model)) tool_note("%s", llama_model_placement(model));
    for (size_t i = 0; i < overrides.count; i++) free((void *)overrides.items[i].pattern);
    free(overrides.items);
    return model;
}
