#include <stdlib.h>

#include "model/keys.h"
#include "model/loader.h"
#include "model/model.h"
#include "vocab/vocab.h"

struct llama_model_params llama_model_default_params(void) {
    return (struct llama_model_params){
        .n_gpu_layers = -1,
        .split_mode = LLAMA_SPLIT_MODE_LAYER,
        .use_mmap = true,
        .use_extra_bufts = true,
    };
}

static bool check_params(const struct llama_model_params *params) {
    const char *refused = NULL;
    if (params->use_direct_io) refused = "use_direct_io";
    if (params->no_alloc) refused = "no_alloc";
    return !refused || ggml_set_error(GGML_ERROR_UNSUPPORTED, "the model parameter %s is not supported", refused);
}

static void count_weights(struct llama_model *model, const struct model_files *files) {
    for (size_t i = 0; i < files->count; i++) {
        const struct gguf_context *gguf = files->items[i].gguf;
        for (int64_t id = 0; id < gguf_get_n_tensors(gguf); id++) {
            const int64_t *ne = gguf_get_tensor_shape(gguf, id);
            model->n_parameters += (uint64_t)ne[0] * ne[1] * ne[2] * ne[3];
            model->n_bytes += gguf_get_tensor_size(gguf, id);
        }
    }
}

static bool read_architecture(struct llama_model *model, const struct gguf_context *gguf) {
    struct keys general = {.gguf = gguf, .prefix = "general"};
    const char *name = keys_string(&general, "architecture");
    if (general.failed) return false;
    model->arch = arch_find(name);
    return model->arch && shape_read(&model->shape, model->arch, gguf);
}

static bool load_weights(struct llama_model *model, const struct model_files *files,
                         const struct llama_model_params *params, const struct llama_context_params *context) {
    model->shape.n_vocab = llama_vocab_n_tokens(model->vocab);
    model->blocks = ggml_heap_alloc(model->shape.n_blocks, sizeof *model->blocks);
    if (!model->blocks) return false;

    struct loader loader;
    bool ok = loader_init(&loader, files, &model->weights);
    if (ok) model->arch->network->load(model, &loader);
    for (int32_t i = 0; ok && i < model->shape.n_prediction_blocks; i++) {
        char pattern[GGML_MAX_NAME];
        snprintf(pattern, sizeof pattern, "blk.%d.*", model->shape.n_blocks + i);
        loader_skip_matching(&loader, pattern);
    }
    ok = ok && loader_finish(&loader) && offload_plan(model, &loader, params, context) &&
         weights_load(&model->weights, files, loader.sources, loader.n_sources, params);
    loader_release(&loader);
    return ok;
}

static bool read_class_labels(struct llama_model *model, const struct gguf_context *gguf) {
    char key[GGML_MAX_NAME];
    snprintf(key, sizeof key, "%s.classifier.output_labels", model->arch->name);
    return metadata_copy_strings(&model->class_labels, gguf, key);
}

static bool load_contents(struct llama_model *model, const struct model_files *files,
                          const struct llama_model_params *params, const struct llama_context_params *context) {
    struct gguf_context *gguf = files->items[0].gguf;
    if (!metadata_override(gguf, params->kv_overrides) || !metadata_copy(&model->metadata, gguf)) return false;
    if (!params->vocab_only && !read_architecture(model, gguf)) return false;
    count_weights(model, files);
    model->vocab = vocab_load(gguf);
    return model->vocab &&
           (params->vocab_only || (read_class_labels(model, gguf) && load_weights(model, files, params, context)));
}

static bool load(struct llama_model *model, const char *const *paths, size_t n_paths,
                 const struct llama_model_params *params, const struct llama_context_params *context) {
    struct model_files files = {0};
    bool ok = model_files_open(&files, paths, n_paths) && (params->vocab_only || model_files_check_complete(&files));
    if (ok && !load_contents(model, &files, params, context)) ok = ggml_prefix_error("%s", paths[0]);
    model_files_close(&files);
    return ok;
}

struct llama_model *llama_model_load_for_context(const char **paths, size_t n_paths, struct llama_model_params params,
                                                 const struct llama_context_params *context) {
    struct llama_context_params assumed = llama_context_default_params();
    assumed.n_ctx = 0;
    if (!context) context = &assumed;
    bool named = paths && n_paths > 0;
    for (size_t i = 0; named && i < n_paths; i++) named = paths[i] != NULL;
    if (!named) {
        ggml_set_error(GGML_ERROR_INVALID, "no model file was named");
        return NULL;
    }
    const int64_t start = ggml_time_us();
    struct llama_model *model = ggml_heap_alloc(1, sizeof *model);
    if (!model || !check_params(&params) || !load(model, paths, n_paths, &params, context)) {
        llama_model_free(model);
        return NULL;
    }
    model->load_time_us = ggml_time_us() - start;
    return model;
}

struct llama_model *llama_model_load_from_file_ptr(FILE *file, struct llama_model_params params) {
    if (!file || ftell(file) != 0) {
        ggml_set_error(GGML_ERROR_UNSUPPORTED, "a model's stream must be at the start of a regular file");
        return NULL;
    }
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    return llama_model_load_from_file(path, params);
}

struct llama_model *llama_model_load_from_splits(const char **paths, size_t n_paths, struct llama_model_params params) {
    return llama_model_load_for_context(paths, n_paths, params, NULL);
}

struct llama_model *llama_model_load_from_file(const char *path_model, struct llama_model_params params) {
    return llama_model_load_from_splits(&path_model, 1, params);
}

void llama_model_free(struct llama_model *model) {
    if (!model) return;
    while (model->loras) llama_adapter_lora_free(model->loras);
    weights_release(&model->weights);
    offload_release(&model->offload);
    metadata_release(&model->metadata);
    metadata_release(&model->class_labels);
    vocab_free(model->vocab);
    free(model->shape.blocks);
    free(model->blocks);
    free(model);
}
