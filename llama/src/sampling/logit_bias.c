/* Fixed offsets to the logits of chosen tokens. */
#include "sampling/builtin.h"

#include <math.h>
#include <stdlib.h>

static const struct logit_edits *bias_edits(void *state) { return state; }
static bool bias_copy(void *copy, const void *state) { return logit_edits_copy(copy, state); }
static void bias_release(void *state) { free(((struct logit_edits *)state)->items); }

static bool add_bias(struct logit_edits *edits, llama_logit_bias bias, int32_t n_vocab) {
    if (bias.token < 0 || bias.token >= n_vocab) {
        return ggml_set_error(GGML_ERROR_INVALID, "logit bias: token %d is outside the vocabulary of %d", bias.token,
                              n_vocab);
    }
    if (isnan(bias.bias)) return ggml_set_error(GGML_ERROR_INVALID, "logit bias: token %d has no number", bias.token);
    struct logit_edit *edit = logit_edits_at(edits, bias.token);
    if (!edit) return false;
    const bool banned = edit->offset == -INFINITY || bias.bias == -INFINITY;
    edit->offset = banned ? -INFINITY : edit->offset + bias.bias;
    return true;
}

struct llama_sampler *llama_sampler_init_logit_bias(int32_t n_vocab, int32_t n_logit_bias,
                                                    const llama_logit_bias *logit_bias) {
    static const struct sampler_kind kind = {.name = "logit-bias",
                                             .state_size = sizeof(struct logit_edits),
                                             .edits = bias_edits,
                                             .copy = bias_copy,
                                             .release = bias_release};
    struct logit_edits edits = {0};
    for (int32_t i = 0; logit_bias && i < n_logit_bias; i++) {
        if (add_bias(&edits, logit_bias[i], n_vocab)) continue;
        bias_release(&edits);
        return NULL;
    }
    return builtin_create(&kind, &edits, edits.size == 0);
}
