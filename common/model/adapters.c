#include "model/adapters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "convert/adapter.h"
#include "model/control_vector.h"
#include "util/folder.h"

#define FIELD(name) FLAG_FIELD(struct adapter_options, name)
static const struct flag flags[] = {
    {"--lora", "PATH,...", "LoRA adapters: GGUF files or PEFT folders", FIELD(loras)},
    {"--lora-scaled", "PATH:SCALE,...", "the same, each with its strength", FIELD(scaled_loras)},
    {"--control-vector", "FILE,...", "directions to add to the blocks' outputs", FIELD(vectors)},
    {"--control-vector-scaled", "FILE:SCALE,...", "the same, each with its strength", FIELD(scaled_vectors)},
    {"--control-vector-layer-range", "FIRST LAST", "the blocks that they apply to (default: all)", FIELD(layer_range),
     FLAG_AT_LEAST(0)},
};

struct flag_group adapter_flags(struct adapter_options *options) {
    return (struct flag_group)FLAG_GROUP("Adapters", flags, options);
}

void adapter_list_release(struct adapter_list *list) {
    for (size_t i = 0; i < list->count; i++) free(list->paths[i]);
    list->count = 0;
}

static bool split_off_scale(char *entry, float *scale) {
    char *colon = strrchr(entry, ':'), *end = NULL;
    if (colon) *scale = strtof(colon + 1, &end);
    if (!colon || end == colon + 1 || *end || !isfinite(*scale)) {
        return ggml_set_error(GGML_ERROR_INVALID, "expected PATH:SCALE, found '%s'", entry);
    }
    *colon = '\0';
    return true;
}

static bool add_entries(struct adapter_list *list, const struct flag_strings *texts, bool has_scales) {
    for (size_t i = 0; i < texts->count; i++) {
        const char *text = texts->values[i];
        do {
            if (list->count == MAX_ADAPTERS)
                return ggml_set_error(GGML_ERROR_LIMIT, "there are over %d adapters", MAX_ADAPTERS);
            const size_t size = strcspn(text, ","), at = list->count++;
            list->paths[at] = ggml_heap_copy(text, size);
            list->scales[at] = 1;
            if (!list->paths[at] || (has_scales && !split_off_scale(list->paths[at], &list->scales[at]))) return false;
            text += size;
        } while (*text++);
    }
    return true;
}

/* An adapter converts in moments, so the result is not kept. */
static struct llama_adapter_lora *load_peft_folder(struct llama_model *model, const char *folder) {
    char *cache = folder_cache();
    char *path = cache ? ggml_heap_printf("%s/adapter-%d.gguf", cache, (int)getpid()) : NULL;
    struct llama_adapter_lora *lora = NULL;
    if (path && folder_create_parents(path) &&
        convert_adapter(folder, model, path, &(struct convert_options){.type = GGML_TYPE_F32})) {
        lora = llama_adapter_lora_init(model, path);
        if (!lora) ggml_prefix_error("%s", folder);
        unlink(path);
    }
    free(path);
    free(cache);
    return lora;
}

static bool apply_control_vectors(const struct adapter_options *options, struct llama_context *ctx) {
    const struct flag_numbers *range = &options->layer_range;
    if (range->count != 0 && range->count != 2) {
        return ggml_set_error(GGML_ERROR_INVALID, "--control-vector-layer-range takes one first and one last block");
    }
    struct adapter_list files = {0};
    const bool ok = add_entries(&files, &options->vectors, false) &&
                    add_entries(&files, &options->scaled_vectors, true) &&
                    (files.count == 0 || control_vectors_apply(ctx, &files, range->count ? range->values[0] : 0,
                                                               range->count ? range->values[1] : INT32_MAX));
    adapter_list_release(&files);
    return ok;
}

bool adapters_list_loras(const struct adapter_options *options, struct adapter_list *list) {
    return add_entries(list, &options->loras, false) && add_entries(list, &options->scaled_loras, true);
}

bool adapters_apply(const struct adapter_options *options, struct llama_model *model, struct llama_context *ctx,
                    struct adapter_list *loras) {
    if (!adapters_list_loras(options, loras)) return false;
    for (size_t i = 0; i < loras->count; i++) {
        const char *path = loras->paths[i];
        loras->loras[i] =
            convert_is_adapter(path) ? load_peft_folder(model, path) : llama_adapter_lora_init(model, path);
        if (!loras->loras[i]) return false;
    }
    return llama_set_adapters_lora(ctx, loras->loras, loras->count, loras->scales) == 0 &&
           apply_control_vectors(options, ctx);
}
