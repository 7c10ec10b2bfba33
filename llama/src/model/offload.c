#include "model/offload.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "model/fitting.h"
#include "model/loader.h"
#include "model/model.h"
#include "model/tensor_overrides.h"

enum { MIB = 1 << 20 };

static bool is_table(const struct ggml_tensor *tensor) {
    return fnmatch("*_embd.weight", tensor->name, 0) == 0 || strcmp(tensor->name, "token_types.weight") == 0;
}

/* A step reads only a few rows of a table, and every layer reads RoPE's factors, so these stay with the host. Other
 * tensors outside the blocks go with the first block or with the output, whichever they are next to. */
static void assign_layers(struct loader *loader, int32_t output_layer) {
    bool is_past_input = false;
    for (struct weight_source *source = loader->sources; source < loader->sources + loader->n_sources; source++) {
        is_past_input |= source->block != NO_BLOCK;
        if (source->block != NO_BLOCK || fnmatch("rope_*", source->tensor->name, 0) == 0) continue;
        if (source->is_copy || !is_table(source->tensor)) source->block = is_past_input ? output_layer : 0;
    }
}

static bool assign_devices(struct offload *offload, struct loader *loader) {
    for (struct weight_source *source = loader->sources; source < loader->sources + loader->n_sources; source++) {
        if (source->type) {
            source->device = device_of(source->type);
            if (source->type == device_plain_type(source->device)) source->type = NULL;
        } else if (source->block != NO_BLOCK) {
            weight_source_move(source, offload->of_layer[source->block]);
        }
        if (!devices_add(&offload->devices, source->device)) return false;
        const bool is_out_of_turn = source->block != NO_BLOCK && source->device != offload->of_layer[source->block];
        if (is_out_of_turn) offload->forms_pipeline = false;
    }
    return true;
}

/* The output needs its own copy of the token table only on another device. */
static void settle_tables(struct llama_model *model, struct loader *loader) {
    const struct weight_source *last = &loader->sources[loader->n_sources - 1];
    for (struct weight_source *source = loader->sources; source < last; source++) {
        if (source->tensor == model->embedding.tokens && last->is_copy) {
            if (source->device == last->device) loader->n_sources--;
            if (source->device != last->device) model->head.vocabulary.weight = last->tensor;
        }
    }
}

/* Reading a packed row touches a cache line for each value, which shows in a small encoder and beside a GPU. */
static void mark_lookups(const struct llama_model *model, struct loader *loader) {
    if (model->offload.devices.count == 0 && !model->arch->is_encoder) return;
    for (struct weight_source *source = loader->sources; source < loader->sources + loader->n_sources; source++) {
        source->is_only_looked_up =
            !source->is_copy && is_table(source->tensor) && source->tensor != model->head.vocabulary.weight;
    }
}

static bool divide(struct llama_model *model, struct fitting *fitting) {
    struct offload *offload = &model->offload;
    const struct device_list *devices = fitting->devices;
    struct division division;
    if (devices->count == 0) return true;
    if (!fit_layers(fitting, &division)) return false;
    for (int32_t i = 0; i < devices->count; i++) {
        for (int32_t layer = division.starts[i]; layer < division.starts[i + 1]; layer++, offload->n_layers++) {
            offload->of_layer[layer] = devices->items[i];
            if (!devices_add(&offload->devices, devices->items[i])) return false;
        }
    }
    offload->forms_pipeline =
        division.starts[0] == 0 && offload->of_layer[0] != offload->of_layer[model->shape.n_blocks - 1];
    if (offload->n_layers > 0) offload->n_ctx = fitting->context.n_ctx;
    return true;
}

static void GGML_ATTRIBUTE_FORMAT(2, 3) add_text(struct offload *offload, const char *format, ...) {
    const size_t length = strlen(offload->placement);
    va_list args;
    va_start(args, format);
    vsnprintf(offload->placement + length, sizeof offload->placement - length, format, args);
    va_end(args);
}

static void describe_device(struct llama_model *model, const struct loader *loader, ggml_backend_dev_t device) {
    struct offload *offload = &model->offload;
    int32_t n_blocks = 0;
    size_t size = 0;
    for (int32_t i = 0; i < model->shape.n_blocks; i++) n_blocks += offload->of_layer[i] == device;
    for (size_t i = 0; i < loader->n_sources; i++)
        size += loader->sources[i].device == device ? ggml_nbytes(loader->sources[i].tensor) : 0;
    add_text(offload, "%s%s has %d layer%s%s (%zu MiB)", device ? ", " : "",
             device ? ggml_backend_dev_name(device) : "CPU", n_blocks, n_blocks == 1 ? "" : "s",
             offload->of_layer[model->shape.n_blocks] == device ? " and the output" : "", GGML_CEIL_DIV(size, MIB));
}

static void describe(struct llama_model *model, const struct loader *loader) {
    struct offload *offload = &model->offload;
    describe_device(model, loader, NULL);
    for (int32_t i = 0; i < offload->devices.count; i++) describe_device(model, loader, offload->devices.items[i]);
    if (offload->n_layers > 0) add_text(offload, "; planned for a context of %u tokens", offload->n_ctx);
}

bool offload_plan(struct llama_model *model, struct loader *loader, const struct llama_model_params *params,
                  const struct llama_context_params *context) {
    struct offload *offload = &model->offload;
    const bool has_overrides = params->tensor_buft_overrides && params->tensor_buft_overrides->pattern;
    struct device_list candidates;
    offload->n_ctx = model->shape.n_ctx_train;
    if (!devices_choose(&candidates, params)) return false;
    if (candidates.count == 0 && !has_overrides) {
        mark_lookups(model, loader);
        return true;
    }

    const bool is_tied = model->head.vocabulary.weight == model->embedding.tokens;
    offload->of_layer = ggml_heap_alloc(model->shape.n_blocks + 1, sizeof(ggml_backend_dev_t));
    if (!offload->of_layer || (is_tied && !loader_copy(loader, model->embedding.tokens))) return false;
    assign_layers(loader, model->shape.n_blocks);
    struct fitting fitting = {model, &candidates, loader->sources, loader->n_sources, params, *context};
    if (!tensor_overrides_match(params->tensor_buft_overrides, loader->sources, loader->n_sources) ||
        !divide(model, &fitting) || !assign_devices(offload, loader))
        return false;
    settle_tables(model, loader);
    mark_lookups(model, loader);
    if (candidates.count + offload->devices.count > 0) describe(model, loader);
    if (context->n_ctx > 0) offload->n_ctx = model->shape.n_ctx_train;
    return true;
}

void offload_release(struct offload *offload) { free(offload->of_layer); }

ggml_backend_buffer_type_t offload_cache_type(const struct offload *offload, int32_t block,
                                              const struct llama_context_params *params) {
    return device_plain_type(params->offload_kqv && offload->of_layer ? offload->of_layer[block] : NULL);
}

ggml_backend_dev_t llama_model_device(const struct llama_model *model, size_t index) {
    return model && index < (size_t)model->offload.devices.count ? model->offload.devices.items[index] : NULL;
}

int32_t llama_model_n_gpu_layers(const struct llama_model *model) { return model ? model->offload.n_layers : 0; }

const char *llama_model_placement(const struct llama_model *model) { return model ? model->offload.placement : NULL; }
