#include "cpu/ops/each_row.h"

/* The part of a window that lies in the input, along one dimension. It is never empty. */
struct span {
    int64_t first, end;
};

static struct span span_of(const struct pooling_params *params, const struct ggml_tensor *input, int dim,
                           int64_t place) {
    const int64_t start = place * params->stride[dim] - (int64_t)params->padding[dim];
    return (struct span){GGML_MIN(GGML_MAX(start, 0), input->ne[dim] - 1),
                         GGML_MIN(start + params->size[dim], input->ne[dim])};
}

static void pool_row(const struct step *step, struct row_index at, void *memory) {
    const struct ggml_tensor *input = step->node->src[0];
    const struct pooling_params params = pooling_params_of(step->node);
    const bool takes_max = params.kind == GGML_OP_POOL_MAX;
    const struct span down = span_of(&params, input, 1, (int64_t)at.i1);
    float *out = row_at(step->out, at),
          *columns =
              memcpy(memory, row_at(input, (struct row_index){down.first, at.i2, at.i3}), input->ne[0] * sizeof(float));
    for (int64_t y = down.first + 1; y < down.end; y++) {
        const float *row = row_at(input, (struct row_index){y, at.i2, at.i3});
        if (!takes_max) step->kernels->add(columns, columns, row, input->ne[0]);
        for (int64_t x = 0; takes_max && x < input->ne[0]; x++) columns[x] = GGML_MAX(row[x], columns[x]);
    }
    for (int64_t place = 0; place < step->out->ne[0]; place++) {
        const struct span across = span_of(&params, input, 0, place);
        if (takes_max) {
            float peak = columns[across.first];
            for (int64_t x = across.first + 1; x < across.end; x++) peak = GGML_MAX(columns[x], peak);
            out[place] = peak;
        } else {
            const int64_t count = step->node->op == GGML_OP_POOL_1D ? across.end - across.first
                                                                    : (int64_t)params.size[0] * params.size[1];
            out[place] = step->kernels->sum(columns + across.first, across.end - across.first) / (float)count;
        }
    }
}

bool run_pooling(const struct step *step, struct ggml_threadpool *pool) {
    return for_each_row(step, pool, step->node->src[0]->ne[0] * sizeof(float), pool_row);
}

/* The place of the window's first maximum in a contiguous plane. */
static int64_t place_of_peak(const struct ggml_tensor *input, struct row_index at, struct span across,
                             struct span down) {
    int64_t best = down.first * input->ne[0] + across.first;
    at.i1 = down.first;
    float peak = ((const float *)row_at(input, at))[across.first];
    for (int64_t y = down.first; y < down.end; y++, at.i1++) {
        const float *row = row_at(input, at);
        for (int64_t x = across.first; x < across.end; x++) {
            best += (y * input->ne[0] + x - best) * (row[x] > peak); /* a branch here would be unpredictable */
            peak = GGML_MAX(row[x], peak);
        }
    }
    return best;
}

static void spread_plane(void *context, size_t plane, void *memory) {
    GGML_UNUSED(memory);
    const struct ggml_tensor *node = context, *pooled = node->src[0], *input = node->src[1];
    const struct pooling_params params = pooling_params_of(node);
    struct row_index at = {0, plane % node->ne[2], plane / node->ne[2]};
    float *out = memset(row_at(node, at), 0, node->nb[2]);
    for (; at.i1 < (size_t)pooled->ne[1]; at.i1++) {
        const float *gradients = row_at(pooled, at);
        const struct span down = span_of(&params, input, 1, (int64_t)at.i1);
        for (int64_t place = 0; place < pooled->ne[0]; place++) {
            const struct span across = span_of(&params, input, 0, place);
            if (params.kind == GGML_OP_POOL_MAX) {
                out[place_of_peak(input, at, across, down)] += gradients[place];
                continue;
            }
            const float share = gradients[place] / ((float)params.size[0] * (float)params.size[1]);
            for (int64_t y = down.first; y < down.end; y++) {
                for (int64_t x = across.first; x < across.end; x++) out[y * node->ne[0] + x] += share;
            }
        }
    }
}

bool run_pooling_back(const struct step *step, struct ggml_threadpool *pool) {
    pool_run(pool, step->out->ne[2] * step->out->ne[3], spread_plane, (void *)step->node);
    return true;
}
