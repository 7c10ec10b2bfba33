/* Ops that number positions. */
#include "cpu/math.h"
#include "cpu/ops/each_row.h"

bool run_arange(const struct step *step, struct ggml_threadpool *pool) {
    GGML_UNUSED(pool);
    const struct arange_params params = arange_params_of(step->node);
    for (int64_t i = 0; i < step->out->ne[0]; i++)
        ((float *)step->out->data)[i] = params.start + params.step * (float)i;
    return true;
}

static void timestep_row(const struct step *step, struct row_index at, void *memory) {
    GGML_UNUSED(memory);
    const double time = ((const float *)step->node->src[0]->data)[at.i1],
                 octaves = math_log2(timestep_params_of(step->node).max_period);
    const int64_t half = step->out->ne[0] / 2;
    float *out = row_at(step->out, at);
    out[step->out->ne[0] - 1] = 0;
    for (int64_t i = 0; i < half; i++) {
        double sine, cosine;
        math_sincos(time * math_exp2(-octaves * (double)i / (double)half), &sine, &cosine);
        out[i] = (float)cosine;
        out[half + i] = (float)sine;
    }
}

bool run_timestep_embedding(const struct step *step, struct ggml_threadpool *pool) {
    return for_each_row(step, pool, 0, timestep_row);
}

static void relative_row(const struct step *step, struct row_index at, void *memory) {
    GGML_UNUSED(memory);
    const struct ggml_tensor *out = step->out;
    memcpy(row_at(out, at), row_at(out->src[0], (struct row_index){at.i2 + out->ne[1] - 1 - at.i1, 0, 0}), out->nb[1]);
}

bool run_get_rel_pos(const struct step *step, struct ggml_threadpool *pool) {
    return for_each_row(step, pool, 0, relative_row);
}
