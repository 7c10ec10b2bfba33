/* Ops that look at a whole row. */
#include <math.h>

#include "cpu/ops/each_row.h"

static void rms_norm_row(const struct step *step, struct row_index at, void *memory) {
    GGML_UNUSED(memory);
    step->kernels->rms_norm(row_at(step->out, at), row_at(step->node->src[0], at),
                            step->norm_weights ? step->norm_weights->data : NULL, step->out->ne[0],
                            norm_params_of(step->node).eps);
}

bool run_rms_norm(const struct step *step, struct ggml_threadpool *pool) {
    return for_each_row(step, pool, 0, rms_norm_row);
}

static void norm_row(const struct step *step, struct row_index at, void *centred) {
    const size_t n = step->out->ne[0];
    const float *x = row_at(step->node->src[0], at);
    step->kernels->affine(centred, x, n, 1, -step->kernels->sum(x, n) / (float)n);
    step->kernels->rms_norm(row_at(step->out, at), centred, step->norm_weights ? step->norm_weights->data : NULL, n,
                            norm_params_of(step->node).eps);
}

bool run_norm(const struct step *step, struct ggml_threadpool *pool) {
    return for_each_row(step, pool, step->out->ne[0] * sizeof(float), norm_row);
}

static void l2_norm_row(const struct step *step, struct row_index at, void *memory) {
    const size_t n = step->out->ne[0];
    const float *x = row_at(step->node->src[0], at);
    step->kernels->multiply(memory, x, x, n);
    const float length = sqrtf(step->kernels->sum(memory, n));
    step->kernels->affine(row_at(step->out, at), x, n, 1 / fmaxf(length, norm_params_of(step->node).eps), 0);
}

bool run_l2_norm(const struct step *step, struct ggml_threadpool *pool) {
    return for_each_row(step, pool, step->out->ne[0] * sizeof(float), l2_norm_row);
}

static void sum_row(const struct step *step, struct row_index at, void *memory) {
    GGML_UNUSED(memory);
    const struct ggml_tensor *x = step->node->src[0];
    const float sum = step->kernels->sum(row_at(x, at), x->ne[0]);
    *(float *)row_at(step->out, at) = step->node->op == GGML_OP_MEAN ? sum / (float)x->ne[0] : sum;
}

bool run_sum_rows(const struct step *step, struct ggml_threadpool *pool) {
    return for_each_row(step, pool, 0, sum_row);
}

static void cumsum_row(const struct step *step, struct row_index at, void *memory) {
    GGML_UNUSED(memory);
    const float *x = row_at(step->node->src[0], at);
    float *out = row_at(step->out, at);
    double sum = 0;
    for (int64_t i = 0; i < step->out->ne[0]; i++) out[i] = (float)(sum += x[i]);
}

bool run_cumsum(const struct step *step, struct ggml_threadpool *pool) {
    return for_each_row(step, pool, 0, cumsum_row);
}

static void find_largest(void *context, size_t row, void *memory) {
    GGML_UNUSED(memory);
    const struct ggml_tensor *node = context, *a = node->src[0];
    const float *x = row_at(a, (struct row_index){row, 0, 0});
    int32_t best = 0;
    for (int32_t i = 1; i < a->ne[0]; i++) best = x[i] >= x[best] || isnan(x[best]) ? i : best;
    ((int32_t *)node->data)[row] = best;
}

bool run_argmax(const struct step *step, struct ggml_threadpool *pool) {
    pool_run(pool, step->out->ne[0], find_largest, (void *)step->node);
    return true;
}

/* An unsigned number that sorts as the float does. The two zeros are equal. */
static uint32_t sort_key(float value) {
    uint32_t bits;
    value += 0.0F;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 31 ? ~bits : bits | 1U << 31;
}

/* A bottom-up merge sort between two arrays, since qsort may allocate. Returns the one that holds the result. */
static const uint64_t *sort_numbers(uint64_t *from, uint64_t *to, size_t n) {
    for (size_t width = 1; width < n; width *= 2) {
        for (size_t start = 0; start < n; start += 2 * width) {
            const size_t middle = GGML_MIN(start + width, n), end = GGML_MIN(middle + width, n);
            for (size_t i = start, left = start, right = middle; i < end; i++) {
                to[i] = right == end || (left < middle && from[left] < from[right]) ? from[left++] : from[right++];
            }
        }
        uint64_t *merged = to;
        to = from;
        from = merged;
    }
    return from;
}

static void argsort_row(const struct step *step, struct row_index at, void *memory) {
    const size_t n = step->out->ne[0];
    const float *x = row_at(step->node->src[0], at);
    const uint32_t flip = argsort_params_of(step->node).order == GGML_SORT_ORDER_DESC ? UINT32_MAX : 0;
    uint64_t *keys = memory;
    for (size_t i = 0; i < n; i++) keys[i] = (uint64_t)(sort_key(x[i]) ^ flip) << 32 | i;
    const uint64_t *sorted = sort_numbers(keys, keys + n, n);
    int32_t *indices = row_at(step->out, at);
    for (size_t i = 0; i < n; i++) indices[i] = (int32_t)sorted[i];
}

bool run_argsort(const struct step *step, struct ggml_threadpool *pool) {
    return for_each_row(step, pool, 2 * step->out->ne[0] * sizeof(uint64_t), argsort_row);
}
