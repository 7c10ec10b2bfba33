#include <fnmatch.h>
#include <string.h>

#include "merge.h"

static struct ggml_tensor *with_suffix(const struct adapter *adapter, const char *name, const char *suffix) {
    char full[2 * GGML_MAX_NAME];
    snprintf(full, sizeof full, "%s%s", name, suffix);
    return ggml_get_tensor(adapter->tensors, full);
}

bool adapter_find(const struct adapter *adapter, const char *name, struct ggml_tensor **a, struct ggml_tensor **b) {
    *a = with_suffix(adapter, name, ".lora_a");
    *b = with_suffix(adapter, name, ".lora_b");
    return *a && *b;
}

static bool fits(const char *name, const int64_t *shape, const int64_t *a, const int64_t *b) {
    const bool sides_fit = strcmp(name, TOKEN_EMBEDDING) == 0 ? a[0] == b[0] && a[1] == shape[1] && b[1] == shape[0]
                                                              : a[1] == b[0] && a[0] == shape[0] && b[1] == shape[1];
    return sides_fit && b[0] > 0 && a[2] == shape[2] && b[2] == shape[2] && a[3] == 1 && b[3] == 1 && shape[3] == 1;
}

static bool check_tensor(const struct adapter *adapter, const char *tensor_name, const struct gguf_context *base) {
    if (fnmatch("*_norm.weight", tensor_name, 0) == 0) return true;
    if (fnmatch("*.weight.lora_[ab]", tensor_name, 0) != 0)
        return ggml_set_error(GGML_ERROR_INVALID, "'%s' is no part of a LoRA pair", tensor_name);
    char name[GGML_MAX_NAME], scale_name[GGML_MAX_NAME];
    snprintf(name, sizeof name, "%.*s", (int)(strlen(tensor_name) - strlen(".lora_a")), tensor_name);
    snprintf(scale_name, sizeof scale_name, "%.*s.scale", (int)(strlen(name) - strlen(".weight")), name);
    struct ggml_tensor *a, *b;
    const int64_t id = gguf_find_tensor(base, name);
    const char *fault = NULL;
    if (!adapter_find(adapter, name, &a, &b)) {
        fault = "has half a pair";
    } else if (id < 0) {
        fault = "is not in the model";
    } else if (!fits(name, gguf_get_tensor_shape(base, id), a->ne, b->ne)) {
        fault = "has another shape in the model";
    } else if (gguf_find_tensor(base, scale_name) >= 0 ||
               !ggml_get_type_traits(gguf_get_tensor_type(base, id))->to_float) {
        fault = "is stored in a form that cannot be merged into";
    } else if (strcmp(name, TOKEN_EMBEDDING) == 0 && gguf_find_tensor(base, "output.weight") < 0) {
        fault = "also gives this model's logits, which merging would change";
    }
    return !fault || ggml_set_error(GGML_ERROR_INVALID, "'%s' %s", name, fault);
}

static const char *string_at(const struct gguf_context *gguf, const char *key) {
    const char *value = gguf_get_val_str(gguf, gguf_find_key(gguf, key));
    return value ? value : "";
}

static bool check_metadata(const struct gguf_context *gguf, const struct gguf_context *base) {
    const char *arch = string_at(gguf, "general.architecture"), *base_arch = string_at(base, "general.architecture");
    if (strcmp(string_at(gguf, "adapter.type"), "lora") != 0)
        return ggml_set_error(GGML_ERROR_INVALID, "not a LoRA adapter");
    return strcmp(arch, base_arch) == 0 ||
           ggml_set_error(GGML_ERROR_INVALID, "the adapter is for '%s', but the model is '%s'", arch, base_arch);
}

bool adapter_load(struct adapter *adapter, const char *path, float scale, const struct gguf_context *base) {
    struct gguf_context *gguf = gguf_init_from_file(path, (struct gguf_init_params){.ctx = &adapter->tensors});
    if (!gguf) return false;
    adapter->scale = scale;
    adapter->alpha = gguf_get_val_f32(gguf, gguf_find_key(gguf, "adapter.lora.alpha"));
    bool ok = check_metadata(gguf, base);
    for (int64_t id = 0; ok && id < gguf_get_n_tensors(gguf); id++)
        ok = check_tensor(adapter, gguf_get_tensor_name(gguf, id), base);
    gguf_free(gguf);
    return ok || ggml_prefix_error("%s", path);
}
