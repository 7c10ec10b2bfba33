#include "blocks/blocks.h"

#include "model/loader.h"
#include "model/model.h"

struct norm norm_load(struct loader *loader, const struct llama_model *model, const char *name, int64_t size) {
    struct norm norm = {.weight = loader_vector(loader, name, "weight", size)};
    if (model->arch->norm == NORM_LAYER) norm.bias = loader_vector(loader, name, "bias", size);
    return norm;
}

struct ggml_tensor *norm_apply(const struct builder *b, const struct norm *norm, struct ggml_tensor *x) {
    if (!norm->weight) return x;
    const float epsilon = b->model->shape.norm_epsilon;
    x = b->model->arch->norm == NORM_LAYER ? ggml_norm(b->ctx, x, epsilon) : ggml_rms_norm(b->ctx, x, epsilon);
    x = ggml_mul(b->ctx, x, norm->weight);
    if (norm->bias) x = ggml_add(b->ctx, x, norm->bias);
    return emit(b, x);
}
