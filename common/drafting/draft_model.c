#include "drafting/draft_model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "generation/chances.h"
#include "generation/slots.h"
#include "util/batch.h"

/* Models of one family pad their vocabularies differently. */
enum { MAX_PADDING = 1024, DECODE_NO_ROOM = 1 };

struct draft_model {
    struct llama_model *model;
    struct llama_context *ctx;
    struct slots slots;
    struct llama_batch batch;
    size_t n_vocab; /* the tokens that both models have */
    float p_min;
    struct chances chances;
};

static bool check_vocabulary(struct draft_model *draft, const struct llama_vocab *target) {
    const struct llama_vocab *own = llama_model_get_vocab(draft->model);
    const int32_t n_own = llama_vocab_n_tokens(own), n_target = llama_vocab_n_tokens(target);
    if (abs(n_own - n_target) > MAX_PADDING)
        return ggml_set_error(GGML_ERROR_INVALID, "it has %d tokens, but the main model has %d", n_own, n_target);
    draft->n_vocab = (size_t)GGML_MIN(n_own, n_target);
    for (llama_token token = 0; (size_t)token < draft->n_vocab; token++) {
        const char *text = llama_vocab_get_text(own, token), *wanted = llama_vocab_get_text(target, token);
        if (!(llama_vocab_get_attr(target, token) & LLAMA_TOKEN_ATTR_NORMAL) || strcmp(text, wanted) == 0) continue;
        return ggml_set_error(GGML_ERROR_INVALID, "its token %d is '%s', but the main model's is '%s'", token, text,
                              wanted);
    }
    return true;
}

/* A small model gains nothing from several devices. */
static struct llama_model *load_model(const struct draft_options *options, const struct llama_model *target,
                                      const struct llama_context_params *context) {
    ggml_backend_dev_t last_device[2] = {0};
    for (size_t i = 0; llama_model_device(target, i); i++) last_device[0] = llama_model_device(target, i);
    struct llama_model_params params = llama_model_default_params();
    params.devices = last_device;
    char *path = model_source_resolve(&options->model);
    struct llama_model *model = path ? placement_load(&options->placement, path, params, context) : NULL;
    free(path);
    return model;
}

static bool load(struct draft_model *draft, const struct draft_options *options, struct llama_context *target) {
    struct llama_context_params params = llama_context_default_params();
    params.n_ctx = llama_n_ctx(target);
    params.n_seq_max = llama_n_seq_max(target);
    params.n_batch = params.n_ubatch;
    params.n_threads = options->n_threads > 0 ? options->n_threads : llama_n_threads(target);
    params.n_threads_batch = options->n_threads > 0 ? options->n_threads : llama_n_threads_batch(target);
    params.type_k = options->type_k;
    params.type_v = options->type_v;
    draft->model = load_model(options, llama_get_model(target), &params);
    if (!draft->model || !check_vocabulary(draft, llama_model_get_vocab(llama_get_model(target)))) return false;
    draft->ctx = llama_init_from_model(draft->model, params);
    if (draft->ctx) draft->batch = llama_batch_init((int32_t)llama_n_batch(draft->ctx), 0, 1);
    draft->p_min = options->p_min;
    return draft->batch.token && slots_init(&draft->slots, draft->ctx, 0);
}

struct draft_model *draft_model_load(const struct draft_options *options, struct llama_context *target) {
    struct draft_model *draft = ggml_heap_alloc(1, sizeof *draft);
    if (draft && load(draft, options, target)) return draft;
    draft_model_free(draft);
    return NULL;
}

void draft_model_free(struct draft_model *model) {
    if (!model) return;
    slots_free(&model->slots);
    llama_batch_free(model->batch);
    llama_free(model->ctx);
    llama_model_free(model->model);
    free(model->chances.data);
    free(model);
}

static bool evaluate(struct draft_model *model, struct slot *slot, const llama_token *tokens, size_t count) {
    model->batch.n_tokens = 0;
    for (size_t i = 0; i < count; i++) {
        const llama_token known = (size_t)tokens[i] < model->n_vocab ? tokens[i] : 0;
        batch_add(&model->batch, known, (llama_pos)(slot->held.size + i), slot->id, i + 1 == count);
    }
    if (!tokens_append(&slot->held, tokens, count)) return false;
    int32_t status;
    do status = llama_decode(model->ctx, model->batch);
    while (status == DECODE_NO_ROOM && slots_evict(&model->slots));
    if (status != 0) slots_forget_unevaluated(&model->slots);
    return status == 0;
}

static bool choose(struct draft_model *model, llama_token *token) {
    model->chances.size = 0;
    if (!chances_add_row(&model->chances, llama_get_logits_ith(model->ctx, -1), model->n_vocab, 0, 1)) return false;
    *token = model->chances.data[1].token;
    return expf(model->chances.data[1].logprob) >= model->p_min;
}

int draft_model_continue(struct draft_model *model, const struct tokens *text, size_t limit, llama_token *draft) {
    struct slot *slot = slots_acquire(&model->slots, text);
    const size_t n_missing = text->size - slot->held.size, n_batch = llama_n_batch(model->ctx);
    const bool has_read =
        evaluate(model, slot, text->data + slot->held.size, GGML_MIN(n_missing, n_batch)) && n_missing <= n_batch;
    size_t size = 0;
    bool ready = has_read;
    while (ready && choose(model, &draft[size])) ready = ++size < limit && evaluate(model, slot, &draft[size - 1], 1);
    slots_release(&model->slots, slot);
    return has_read ? (int)size : -1;
}
