#include <math.h>

#include "cpu/ops/each_row.h"

static void adamw_row(const struct step *step, struct row_index at, void *memory) {
    GGML_UNUSED(memory);
    struct ggml_tensor *const *src = step->node->src;
    struct {
        float alpha, beta1, beta2, eps, decay, mean_gain, square_gain;
    } p;
    memcpy(&p, src[4]->data, sizeof p);
    const float *gradients = row_at(src[1], at), keep = 1 - p.alpha * p.decay;
    float *weights = row_at(step->out, at), *means = row_at(src[2], at), *squares = row_at(src[3], at);
    for (int64_t i = 0; i < step->out->ne[0]; i++) {
        means[i] = means[i] * p.beta1 + gradients[i] * (1 - p.beta1);
        squares[i] = squares[i] * p.beta2 + gradients[i] * gradients[i] * (1 - p.beta2);
        weights[i] = weights[i] * keep - p.alpha * means[i] * p.mean_gain / (sqrtf(squares[i] * p.square_gain) + p.eps);
    }
}

bool run_adamw(const struct step *step, struct ggml_threadpool *pool) { return for_each_row(step, pool, 0, adamw_row); }

static void sgd_row(const struct step *step, struct row_index at, void *memory) {
    GGML_UNUSED(memory);
    const float *settings = step->node->src[2]->data, alpha = settings[0], decay = settings[1];
    step->kernels->blend(row_at(step->out, at), row_at(step->node->src[1], at), step->out->ne[0], 1 - alpha * decay,
                         -alpha);
}

bool run_sgd(const struct step *step, struct ggml_threadpool *pool) { return for_each_row(step, pool, 0, sgd_row); }
