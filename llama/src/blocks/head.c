#include "blocks/blocks.h"

#include "model/loader.h"
#include "model/model.h"

static struct linear load_if_present(struct loader *loader, const char *name, int64_t n_in) {
    if (!loader_has(loader, name, "weight")) return (struct linear){0};
    return linear_load(loader, name, n_in, loader_size(loader, name, "weight", 1), false);
}

struct head head_load(struct loader *loader, const struct llama_model *model, const char *norm_name) {
    const struct shape *shape = &model->shape;
    struct head head = {.norm = norm_load(loader, model, norm_name, shape->n_embd)};
    if (loader_has(loader, "output", "weight")) {
        head.vocabulary = linear_load(loader, "output", shape->n_embd, shape->n_vocab, false);
    } else if (!model->arch->is_encoder) {
        head.vocabulary.weight = model->embedding.tokens;
    }
    head.pooler = load_if_present(loader, "cls", shape->n_embd);
    head.classes =
        load_if_present(loader, "cls.output", head.pooler.weight ? head.pooler.weight->ne[1] : shape->n_embd);
    return head;
}

static struct ggml_tensor *classify(const struct builder *b, const struct head *head, struct ggml_tensor *x) {
    if (head->pooler.weight) {
        x = linear_apply(b, &head->pooler, x);
        x = b->model->shape.relu_pooler ? ggml_relu(b->ctx, x) : ggml_tanh(b->ctx, x);
    }
    if (head->classes.weight) x = linear_apply(b, &head->classes, x);
    return b->model->arch->ranks_last_token ? ggml_soft_max(b->ctx, x) : x;
}

struct ggml_tensor *head_apply(const struct builder *b, const struct head *head, struct ggml_tensor *x) {
    const struct shape *shape = &b->model->shape;
    x = ggml_set_name(norm_apply(b, &head->norm, x), "result_norm");
    if (b->output_kind == OUTPUT_HIDDEN_STATES) return x;
    if (b->output_kind == OUTPUT_CLASS_SCORES) return emit(b, classify(b, head, x));

    x = scaled(b, linear_apply(b, &head->vocabulary, x), shape->logit_scale);
    if (shape->logit_cap > 0) x = scaled(b, ggml_tanh(b->ctx, scaled(b, x, 1 / shape->logit_cap)), shape->logit_cap);
    return emit(b, ggml_set_name(x, "result_output"));
}
