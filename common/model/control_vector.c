#include "model/control_vector.h"

#include <stdlib.h>
#include <string.h>

static bool add_direction(const struct llama_model *model, const struct ggml_tensor *direction, float scale,
                          float *sum) {
    static const char prefix[] = "direction.";
    const int32_t n_embd = llama_model_n_embd(model);
    char *end = NULL;
    const long block =
        strncmp(direction->name, prefix, strlen(prefix)) == 0 ? strtol(direction->name + strlen(prefix), &end, 10) : 0;
    if (block < 1 || *end)
        return ggml_set_error(GGML_ERROR_INVALID, "tensor %s is not direction.N, with N from 1", direction->name);
    if (direction->type != GGML_TYPE_F32 || ggml_nelements(direction) != n_embd) {
        return ggml_set_error(GGML_ERROR_INVALID, "tensor %s is not %d f32 values", direction->name, n_embd);
    }
    for (int32_t i = 0; block < llama_model_n_layer(model) && i < n_embd; i++) {
        sum[(block - 1) * n_embd + i] += scale * ((const float *)direction->data)[i];
    }
    return true;
}

static bool add_file(const struct llama_model *model, const char *path, float scale, float *sum) {
    struct ggml_context *tensors = NULL;
    struct gguf_context *file = gguf_init_from_file(path, (struct gguf_init_params){.ctx = &tensors});
    if (!file) return false;
    bool ok = gguf_get_n_tensors(file) > 0 || ggml_set_error(GGML_ERROR_INVALID, "it holds no direction");
    for (int64_t id = 0; ok && id < gguf_get_n_tensors(file); id++) {
        ok = add_direction(model, ggml_get_tensor(tensors, gguf_get_tensor_name(file, id)), scale, sum);
    }
    gguf_free(file);
    ggml_free(tensors);
    return ok || ggml_prefix_error("%s", path);
}

bool control_vectors_apply(struct llama_context *ctx, const struct adapter_list *files, int32_t first, int32_t last) {
    const struct llama_model *model = llama_get_model(ctx);
    const size_t size = (size_t)llama_model_n_embd(model) * llama_model_n_layer(model);
    float *sum = ggml_heap_alloc(size, sizeof *sum);
    bool ok = sum != NULL;
    for (size_t i = 0; ok && i < files->count; i++) ok = add_file(model, files->paths[i], files->scales[i], sum);
    ok = ok && llama_set_adapter_cvec(ctx, sum, size, llama_model_n_embd(model), first, last) == 0;
    free(sum);
    return ok;
}
