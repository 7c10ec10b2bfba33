#include "convert/reranker.h"

#include <string.h>

#include "convert/pooling.h"

/* From the model card. */
static const char prompt[] =
    "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query and the Instruct "
    "provided. Note that the answer can only be \"yes\" or \"no\".<|im_end|>\n<|im_start|>user\n<Instruct>: Given a "
    "web search query, retrieve relevant passages that answer the query\n<Query>: {query}\n<Document>: {document}"
    "<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n";

static const char *const answers[] = {"yes", "no"};

static int64_t find_token(const struct gguf_context *file, const char *text) {
    const int64_t key = gguf_find_key(file, "tokenizer.ggml.tokens");
    for (size_t id = 0; id < gguf_get_arr_n(file, key); id++) {
        if (strcmp(gguf_get_arr_str(file, key, id), text) == 0) return (int64_t)id;
    }
    ggml_set_error(GGML_ERROR_INVALID, "the model is named as a reranker, but has no token '%s'", text);
    return -1;
}

static bool plan_head(struct plan *plan) {
    /* The embedding comes first, and then the output head unless it is tied. */
    struct matrix row = plan->matrices[gguf_find_tensor(plan->out, "output.weight") >= 0];
    row.tensor_id = gguf_get_n_tensors(plan->out);
    row.rows = 1;
    for (size_t i = 0; i < GGML_COUNTOF(answers); i++) {
        row.first = find_token(plan->out, answers[i]) * row.columns;
        if (row.first < 0 || !GGML_RESERVE(plan->matrices, plan->capacity, plan->n_matrices + 1)) return false;
        plan->matrices[plan->n_matrices++] = row;
    }
    gguf_declare_tensor(plan->out, "cls.output.weight", GGML_TYPE_F32, 2,
                        (int64_t[]){row.columns, GGML_COUNTOF(answers)});
    return gguf_check(plan->out);
}

bool reranker_plan(struct plan *plan, struct model_config *config) {
    const char *name = gguf_get_val_str(plan->out, gguf_find_key(plan->out, "general.name"));
    if (!config->arch->may_rerank || !strcasestr(name, "reranker")) return true;
    gguf_set_val_str(plan->out, "tokenizer.chat_template.rerank", prompt);
    return plan_head(plan) && config_set_count(config, "pooling_type", POOLING_RANK) &&
           config_set_key(config, "classifier.output_labels", json_pack("[ss]", answers[0], answers[1]));
}
