#include "convert/convert.h"

#include <stdlib.h>
#include <string.h>

#include "convert/metadata.h"
#include "convert/plan.h"
#include "convert/reranker.h"
#include "convert/settings.h"
#include "convert/tokenizer.h"
#include "convert/unpacking.h"

static bool find_file_type(enum ggml_type type, uint32_t *file_type) {
    static const struct {
        enum ggml_type type;
        uint32_t file_type; /* as enum llama_ftype numbers it */
    } file_types[] = {{GGML_TYPE_F32, 0}, {GGML_TYPE_F16, 1}, {GGML_TYPE_Q8_0, 7}, {GGML_TYPE_BF16, 32}};
    for (size_t i = 0; i < GGML_COUNTOF(file_types); i++) {
        *file_type = file_types[i].file_type;
        if (file_types[i].type == type) return true;
    }
    return ggml_set_error(GGML_ERROR_UNSUPPORTED, "cannot convert to %s, only to f32, f16, bf16 and q8_0",
                          ggml_type_name(type));
}

char *convert_folder_name(const char *folder) {
    char *absolute = realpath(folder, NULL);
    char *name = ggml_heap_strdup(basename(absolute ? absolute : folder));
    free(absolute);
    return name;
}

static bool set_general_keys(struct gguf_context *out, const char *arch, const char *folder,
                             const struct convert_options *options) {
    uint32_t file_type;
    if (!find_file_type(options->type, &file_type)) return false;
    char *name = options->name ? ggml_heap_strdup(options->name) : convert_folder_name(folder);
    if (!name) return false;
    gguf_set_val_str(out, "general.architecture", arch);
    gguf_set_val_str(out, "general.type", "model");
    gguf_set_val_str(out, "general.name", name);
    gguf_set_val_u32(out, "general.file_type", file_type);
    gguf_set_val_u32(out, "general.quantization_version", GGML_QNT_VERSION);
    gguf_set_val_u32(out, "cria.convert.version", CONVERT_VERSION);
    free(name);
    return true;
}

static bool run(struct plan *plan, struct model_config *config, const char *folder, const char *path,
                const struct convert_options *options) {
    const json_t *quantization = setting(config->settings, "quantization_config");
    return set_general_keys(plan->out, config->arch->name, folder, options) &&
           safetensors_open(plan->weights, folder) &&
           ((unpacking_prepare(plan->weights, quantization) && plan_weights(plan)) ||
            ggml_prefix_error("%s", folder)) &&
           convert_tokenizer(folder, config->sizes[DIM_VOCAB], plan->out) && reranker_plan(plan, config) &&
           metadata_set_model(config, plan->out) && plan_write(plan, path, options);
}

bool convert_checkpoint(const char *folder, const char *path, const struct convert_options *options) {
    struct model_config config;
    struct safetensors weights = {0};
    struct plan plan = {&config, &weights, "", options->type, .out = gguf_init_empty()};
    const bool ok = model_config_read(&config, folder) && plan.out && run(&plan, &config, folder, path, options);
    free(plan.matrices);
    gguf_free(plan.out);
    safetensors_close(&weights);
    model_config_release(&config);
    return ok;
}

bool convert_check_config(const char *folder) {
    struct model_config config;
    const bool ok = model_config_read(&config, folder);
    model_config_release(&config);
    return ok;
}
