#include "blocks/blocks.h"

#include <string.h>

#include "model/loader.h"
#include "model/model.h"

struct norm norm_load_rows(struct loader *loader, const struct llama_model *model, const char *names, int64_t size,
                           int64_t n_rows) {
    char name[GGML_MAX_NAME] = "";
    for (const char *next = names; next && !loader_has(loader, name, "weight");) {
        const int length = (int)strcspn(next, "|");
        snprintf(name, sizeof name, "%.*s", length, next);
        next = next[length] ? next + length + 1 : NULL;
    }
    struct norm norm = {.is_active = name[0] != '\0'};
    if (!norm.is_active || model->arch->norm == NORM_LAYER_UNWEIGHTED) return norm;
    norm.weight = loader_floats(loader, name, "weight", size, n_rows);
    if (model->arch->needs_biases || loader_has(loader, name, "bias")) {
        norm.bias = loader_floats(loader, name, "bias", size, n_rows);
    }
    return norm;
}

struct norm norm_load(struct loader *loader, const struct llama_model *model, const char *names, int64_t size) {
    return norm_load_rows(loader, model, names, size, 1);
}

struct block_norms block_norms_load(struct loader *loader, const struct llama_model *model) {
    static const struct norm_names usual = {"attn_norm", NULL, "ffn_norm", NULL};
    const struct norm_names *names = model->arch->norms ? model->arch->norms : &usual;
    struct block_norms norms;
    norms.attention = norm_load(loader, model, names->attention, model->shape.n_embd);
    norms.after_attention = norm_load(loader, model, names->after_attention, model->shape.n_embd);
    norms.ffn = norm_load(loader, model, names->ffn, model->shape.n_embd);
    norms.after_ffn = norm_load(loader, model, names->after_ffn, model->shape.n_embd);
    return norms;
}

struct ggml_tensor *norm_apply(const struct builder *b, const struct norm *norm, struct ggml_tensor *x) {
    if (!norm->is_active) return x;
    const float epsilon = b->model->shape.norm_epsilon;
    x = b->model->arch->norm == NORM_RMS ? ggml_rms_norm(b->ctx, x, epsilon) : ggml_norm(b->ctx, x, epsilon);
    if (norm->weight) x = ggml_mul(b->ctx, x, norm->weight);
    if (norm->bias) x = ggml_add(b->ctx, x, norm->bias);
    return emit(b, x);
}
