#include "convert/convert.h"

#include <stdlib.h>
#include <string.h>

#include "convert/metadata.h"
#include "convert/plan.h"
#include "convert/tokenizer.h"

struct conversion {
    struct model_config config;
    struct safetensors weights;
    struct plan plan;
    struct matrix_writer writer;
    size_t next_matrix;
};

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

static bool write_rope_divisors(const struct model_config *config, struct gguf_output *output) {
    for (uint32_t pair = 0; pair < config->sizes[DIM_HEAD] / 2; pair++) {
        const float divisor = metadata_llama3_divisor(config, pair);
        if (!gguf_output_append(output, &divisor, sizeof divisor)) return false;
    }
    return true;
}

static bool write_tensor(struct gguf_output *output, int64_t tensor_id, void *user_data) {
    struct conversion *job = user_data;
    const struct plan *plan = &job->plan;
    if (job->next_matrix == plan->n_matrices) return write_rope_divisors(&job->config, output);

    const enum ggml_type type = gguf_get_tensor_type(plan->out, tensor_id);
    while (job->next_matrix < plan->n_matrices && plan->matrices[job->next_matrix].tensor_id == tensor_id) {
        if (!matrix_write(&job->writer, &plan->matrices[job->next_matrix++], type, output)) return false;
    }
    return true;
}

static bool run(struct conversion *job, const char *folder, const char *path) {
    const struct model_config *config = &job->config;
    struct gguf_context *out = job->plan.out;
    if (!model_config_read(&job->config, folder) ||
        !set_general_keys(out, config->arch->name, folder, job->writer.options) ||
        !safetensors_open(&job->weights, folder)) {
        return false;
    }
    if (!plan_tensors(&job->plan)) return ggml_prefix_error("%s", folder);
    for (int64_t i = 0; i < gguf_get_n_tensors(out); i++) job->writer.total += gguf_get_tensor_size(out, i);

    /* The one tensor that is computed, not read, comes last. */
    if (config->rope.scaling == ROPE_SCALING_LLAMA3) {
        const int64_t n_pairs = config->sizes[DIM_HEAD] / 2;
        gguf_declare_tensor(out, "rope_freqs.weight", GGML_TYPE_F32, 1, &n_pairs);
    }
    metadata_set_model(config, out);
    if (config->sliding_window > 0 && config->sliding_window < config->sizes[DIM_CONTEXT]) {
        ggml_log_line(GGML_LOG_LEVEL_WARN,
                      "the model's sliding window is recorded but not applied: past %u tokens, results differ from the "
                      "original's",
                      config->sliding_window);
    }
    return convert_tokenizer(folder, config->sizes[DIM_VOCAB], out) &&
           gguf_write_from_source(out, path, write_tensor, job);
}

bool convert_checkpoint(const char *folder, const char *path, const struct convert_options *options) {
    struct conversion job = {.writer.options = options};
    job.plan =
        (struct plan){.config = &job.config, .weights = &job.weights, .type = options->type, .out = gguf_init_empty()};
    const bool ok = job.plan.out && run(&job, folder, path);
    matrix_writer_free(&job.writer);
    free(job.plan.matrices);
    gguf_free(job.plan.out);
    safetensors_close(&job.weights);
    return ok;
}

bool convert_check_config(const char *folder) {
    struct model_config config;
    return model_config_read(&config, folder);
}
