#include "generation/chances.h"

#include <math.h>

static float log_sum_exp(const float *logits, size_t count) {
    float max = -INFINITY;
    double sum = 0;
    for (size_t i = 0; i < count; i++) max = GGML_MAX(max, logits[i]);
    for (size_t i = 0; i < count; i++) sum += expf(logits[i] - max);
    return max + (float)log(sum);
}

bool chances_add_row(struct chances *chances, const float *logits, size_t n_vocab, llama_token sampled, size_t n_top) {
    if (!GGML_RESERVE(chances->data, chances->capacity, chances->size + 1 + n_top)) return false;
    struct chance *row = chances->data + chances->size, *top = row + 1;
    const float total = log_sum_exp(logits, n_vocab);
    row[0] = (struct chance){sampled, logits[sampled] - total};
    for (size_t token = 0; n_top && token < n_vocab; token++) {
        const struct chance chance = {(llama_token)token, logits[token] - total};
        if (token >= n_top && !(chance.logprob > top[n_top - 1].logprob)) continue;
        size_t at = GGML_MIN(token, n_top - 1);
        for (; at && chance.logprob > top[at - 1].logprob; at--) top[at] = top[at - 1];
        top[at] = chance;
    }
    chances->size += 1 + n_top;
    return true;
}
