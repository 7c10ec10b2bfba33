#include "adapter/lora.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "model/keys.h"
#include "model/loader.h"
#include "model/model.h"

/* Guards every model's list of adapters. */
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

static bool check_kind(const struct llama_model *model, const struct gguf_context *gguf) {
    struct keys general = {.gguf = gguf, .prefix = "general"}, adapter = {.gguf = gguf, .prefix = "adapter"};
    const char *arch = keys_string(&general, "architecture"), *kind = keys_string_or(&adapter, "type", "");
    if (general.failed || adapter.failed) return false;
    if (strcmp(kind, "lora") != 0) return ggml_set_error(GGML_ERROR_INVALID, "it is not a LoRA adapter");
    if (keys_has(&adapter, "alora.invocation_tokens"))
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "activated LoRA is not supported");
    return strcmp(arch, model->arch->name) == 0 ||
           ggml_set_error(GGML_ERROR_INVALID, "the adapter is for '%.64s', but the model is '%s'", arch,
                          model->arch->name);
}

/* The parts of a fused projection share its name, and were loaded in order. */
static struct part part_of(struct ggml_context *matrices, const struct ggml_tensor *base) {
    struct part part = {.count = base->ne[1]};
    for (struct ggml_tensor *other = ggml_get_first_tensor(matrices); other;
         other = ggml_get_next_tensor(matrices, other)) {
        if (other == base) part.first = part.total;
        if (strcmp(other->name, base->name) == 0) part.total += other->ne[1];
    }
    return part;
}

static struct lora_pair load_pair(struct loader *loader, const struct llama_model *model,
                                  const struct ggml_tensor *base, float alpha) {
    const int64_t *ne = base->ne, rank = loader_size(loader, base->name, "lora_b", 0);
    struct lora_pair pair = {base, .scale = alpha > 0 ? alpha / (float)rank : 1,
                             .is_table = base == model->embedding.tokens};
    if (pair.is_table) {
        pair.down = loader_matrices(loader, base->name, "lora_a", rank, ne[1], 1);
        pair.up = loader_matrices(loader, base->name, "lora_b", rank, ne[0], 1);
        return pair;
    }
    pair.down = loader_matrices(loader, base->name, "lora_a", ne[0], rank, ne[2]);
    loader->part = part_of(model->weights.matrices, base);
    pair.up = loader_matrices(loader, base->name, "lora_b", rank, ne[1], ne[2]);
    loader->part = (struct part){0};
    return pair;
}

static bool load_pairs(struct llama_adapter_lora *lora, struct loader *loader, float alpha) {
    struct ggml_context *matrices = lora->model->weights.matrices;
    for (struct ggml_tensor *base = ggml_get_first_tensor(matrices); base;
         base = ggml_get_next_tensor(matrices, base)) {
        if (!loader_has(loader, base->name, "lora_a") && !loader_has(loader, base->name, "lora_b")) continue;
        if (!GGML_RESERVE(lora->pairs, lora->capacity, lora->n_pairs + 1)) return false;
        const size_t first = loader->n_sources;
        lora->pairs[lora->n_pairs++] = load_pair(loader, lora->model, base, alpha);
        for (size_t i = first; i < loader->n_sources; i++)
            weight_source_move(&loader->sources[i], device_of(ggml_backend_buffer_get_type(base->buffer)));
    }
    loader_skip_matching(loader, "*_norm.weight");
    return loader_finish(loader) && (lora->n_pairs > 0 || ggml_set_error(GGML_ERROR_INVALID, "the adapter is empty"));
}

static bool load(struct llama_adapter_lora *lora, const struct model_files *files) {
    const struct gguf_context *gguf = files->items[0].gguf;
    struct keys keys = {.gguf = gguf, .prefix = "adapter.lora"};
    const float alpha = keys_float_or(&keys, "alpha", 0);
    if (keys.failed || !check_kind(lora->model, gguf) || !metadata_copy(&lora->metadata, gguf)) return false;

    const struct llama_model_params params = {.use_extra_bufts = true};
    struct loader loader;
    const bool ok = loader_init(&loader, files, &lora->weights) && load_pairs(lora, &loader, alpha) &&
                    weights_load(&lora->weights, files, loader.sources, loader.n_sources, &params);
    loader_release(&loader);
    return ok;
}

struct llama_adapter_lora *llama_adapter_lora_init(struct llama_model *model, const char *path_lora) {
    if (!model || !model->arch || !path_lora) {
        ggml_set_error(GGML_ERROR_INVALID, "an adapter needs a file, and a model with weights");
        return NULL;
    }
    struct llama_adapter_lora *lora = ggml_heap_alloc(1, sizeof *lora);
    if (!lora) return NULL;
    pthread_mutex_lock(&list_lock);
    *lora = (struct llama_adapter_lora){.model = model, .next = model->loras};
    model->loras = lora;
    pthread_mutex_unlock(&list_lock);

    struct model_files files = {0};
    const bool ok = model_files_open(&files, &path_lora, 1) && model_files_check_complete(&files) &&
                    (load(lora, &files) || ggml_prefix_error("%s", path_lora));
    model_files_close(&files);
    if (ok) return lora;
    llama_adapter_lora_free(lora);
    return NULL;
}

void llama_adapter_lora_free(struct llama_adapter_lora *adapter) {
    if (!adapter) return;
    pthread_mutex_lock(&list_lock);
    struct llama_adapter_lora **link = &adapter->model->loras;
    while (*link != adapter) link = &(*link)->next;
    *link = adapter->next;
    pthread_mutex_unlock(&list_lock);

    weights_release(&adapter->weights);
    metadata_release(&adapter->metadata);
    free(adapter->pairs);
    free(adapter);
}

const struct lora_pair *lora_find(const struct llama_adapter_lora *lora, const struct ggml_tensor *base) {
    for (size_t i = 0; i < lora->n_pairs; i++) {
        if (lora->pairs[i].base == base) return &lora->pairs[i];
    }
    return NULL;
}

int32_t llama_adapter_meta_count(const struct llama_adapter_lora *adapter) {
    return adapter ? adapter->metadata.count : 0;
}

int32_t llama_adapter_meta_val_str(const struct llama_adapter_lora *adapter, const char *key, char *buf,
                                   size_t buf_size) {
    return metadata_print(adapter && key ? metadata_find(&adapter->metadata, key) : NULL, buf, buf_size);
}

int32_t llama_adapter_meta_key_by_index(const struct llama_adapter_lora *adapter, int32_t i, char *buf,
                                        size_t buf_size) {
    return metadata_print(adapter ? metadata_at(&adapter->metadata, i).key : NULL, buf, buf_size);
}

int32_t llama_adapter_meta_val_str_by_index(const struct llama_adapter_lora *adapter, int32_t i, char *buf,
                                            size_t buf_size) {
    return metadata_print(adapter ? metadata_at(&adapter->metadata, i).value : NULL, buf, buf_size);
}
