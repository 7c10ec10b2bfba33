/* Rotary positions. A token's angles are worked out once, for all of its heads. */
#include <math.h>

#include "cpu/math.h"
#include "cpu/ops/each_row.h"

struct rope {
    const struct step *step;
    struct rope_params params;
    const float *frequencies;
    double gain;
    size_t n_tokens, tokens_per_task;
};

struct pair_place {
    int axis;
    int64_t in_run; /* pairs of that axis just before it */
};

static struct pair_place place_of(const struct rope_params *params, int64_t pair) {
    if (!rope_has_axes(params->mode)) return (struct pair_place){0, pair};
    const int32_t *sections = params->sections;
    struct pair_place place = {0, pair % ((int64_t)sections[0] + sections[1] + sections[2] + sections[3])};
    if (params->mode == GGML_ROPE_TYPE_IMROPE) {
        return (struct pair_place){place.in_run / 3 < sections[place.in_run % 3] ? (int)(place.in_run % 3) : 3, 0};
    }
    while (place.in_run >= sections[place.axis]) place.in_run -= sections[place.axis++];
    return place;
}

static void fill_frequencies(const struct rope_params *params, const struct ggml_tensor *factors, float *frequencies) {
    const double ratio = math_exp2(-2 * math_log2(params->freq_base) / params->n_dims);
    double plain = 1;
    for (int64_t pair = 0; pair < rope_pairs(params); pair++, plain *= ratio) {
        if (params->mode == GGML_ROPE_TYPE_VISION && place_of(params, pair).in_run == 0) plain = 1;
        double mix = 0;
        if (params->ext_factor != 0) {
            const double ramp = ((double)pair - params->yarn_low) / (params->yarn_high - params->yarn_low);
            mix = params->ext_factor * (1 - fmin(fmax(ramp, 0), 1));
        }
        const double factor = factors ? ((const float *)factors->data)[pair] : 1;
        frequencies[pair] = (float)(plain / factor * (params->freq_scale * (1 - mix) + mix));
    }
}

/* The angle is a product of floats, as in the frameworks that trained the models. */
static void fill_turns(const struct rope *rope, size_t token, float *cosines, float *sines) {
    const struct ggml_tensor *node = rope->step->node;
    const int32_t *positions = (const int32_t *)node->src[1]->data + token;
    const size_t n_pairs = rope_pairs(&rope->params);
    const bool in_halves = rope->params.mode != GGML_ROPE_TYPE_NORMAL;
    for (size_t pair = 0; pair < n_pairs; pair++) {
        const int32_t position = positions[place_of(&rope->params, (int64_t)pair).axis * node->ne[2]];
        double sine, cosine;
        math_sincos((float)position * rope->frequencies[pair], &sine, &cosine);
        const size_t first = in_halves ? pair : 2 * pair, second = first + (in_halves ? n_pairs : 1);
        cosines[first] = cosines[second] = (float)(cosine * rope->gain);
        sines[second] = (float)((node->op == GGML_OP_ROPE_BACK ? -sine : sine) * rope->gain);
        sines[first] = -sines[second];
    }
}

static void swap_pairs(const struct rope_params *params, const float *x, float *partners) {
    const size_t n_pairs = rope_pairs(params);
    if (params->mode != GGML_ROPE_TYPE_NORMAL) {
        memcpy(partners, x + n_pairs, n_pairs * sizeof *x);
        memcpy(partners + n_pairs, x, n_pairs * sizeof *x);
        return;
    }
    typedef float two_pairs __attribute__((vector_size(4 * sizeof(float)), aligned(sizeof(float))));
    size_t i = 0;
    for (; i + 4 <= 2 * n_pairs; i += 4) {
        const two_pairs values = *(const two_pairs *)(x + i);
        *(two_pairs *)(partners + i) = __builtin_shufflevector(values, values, 1, 0, 3, 2);
    }
    for (; i < 2 * n_pairs; i++) partners[i] = x[i ^ 1];
}

static void rotate_tokens(void *context, size_t task, void *memory) {
    const struct rope *rope = context;
    const struct ggml_tensor *node = rope->step->node;
    const size_t n_dims = 2 * rope_pairs(&rope->params), n_rest = node->ne[0] - n_dims,
                 first = task * rope->tokens_per_task;
    float *cosines = memory, *sines = cosines + n_dims, *partners = sines + n_dims;

    for (size_t token = first; token < GGML_MIN(first + rope->tokens_per_task, rope->n_tokens); token++) {
        struct row_index at = {0, token % node->ne[2], token / node->ne[2]};
        fill_turns(rope, at.i2, cosines, sines);
        for (; at.i1 < (size_t)node->ne[1]; at.i1++) {
            const float *x = row_at(node->src[0], at);
            float *out = row_at(node, at);
            swap_pairs(&rope->params, x, partners);
            rope->step->kernels->rotate(out, x, partners, cosines, sines, n_dims);
            if (n_rest && out != x) memcpy(out + n_dims, x + n_dims, n_rest * sizeof *x);
        }
    }
}

bool run_rope(const struct step *step, struct ggml_threadpool *pool) {
    const struct ggml_tensor *node = step->node;
    const struct rope_params params = rope_params_of(node);
    float *frequencies = pool_shared_memory(pool, rope_pairs(&params) * sizeof(float));
    if (!frequencies || !pool_reserve_thread_memory(pool, 3 * sizeof(float) * 2 * rope_pairs(&params))) return false;
    fill_frequencies(&params, node->src[2], frequencies);

    const double yarn_gain = params.ext_factor != 0 ? 1 - 0.1 * M_LN2 * math_log2(params.freq_scale) : 1;
    struct rope rope = {.step = step,
                        .params = params,
                        .frequencies = frequencies,
                        .gain = params.attn_factor * yarn_gain,
                        .n_tokens = node->ne[2] * node->ne[3],
                        .tokens_per_task = GGML_CEIL_DIV(TASK_VALUES, node->ne[0] * node->ne[1])};
    pool_run(pool, GGML_CEIL_DIV(rope.n_tokens, rope.tokens_per_task), rotate_tokens, &rope);
    return true;
}
