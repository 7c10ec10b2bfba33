/* Repeating, padding and rolling. */
#include "cpu/ops/each_row.h"

/* The operand's index for index `i` of the result, or -1 for a zero. */
static int64_t source_index(const struct ggml_tensor *a, struct shift_params params, int dim, size_t i) {
    const int64_t n = a->ne[dim], shifted = (int64_t)i - params.start[dim];
    if (shifted >= 0 && shifted < n) return shifted;
    if (params.edge == EDGE_ZERO) return -1;
    if (params.edge == EDGE_WRAP) return (shifted % n + n) % n;
    return shifted < 0 ? -shifted : 2 * (n - 1) - shifted;
}

static void shift_row(const struct step *step, struct row_index at, void *memory) {
    GGML_UNUSED(memory);
    const struct ggml_tensor *a = step->node->src[0];
    const struct shift_params params = shift_params_of(step->node);
    const size_t size = ggml_type_size(a->type), n = step->out->ne[0];
    const int64_t i1 = source_index(a, params, 1, at.i1), i2 = source_index(a, params, 2, at.i2),
                  i3 = source_index(a, params, 3, at.i3);
    char *out = memset(row_at(step->out, at), 0, n * size);
    if (i1 < 0 || i2 < 0 || i3 < 0) return;
    const char *row = row_at(a, (struct row_index){i1, i2, i3});
    const size_t period = params.edge == EDGE_WRAP ? GGML_MIN(n, (size_t)a->ne[0]) : n;
    for (size_t i = 0, run; i < period; i += run) {
        const int64_t i0 = source_index(a, params, 0, i);
        const bool is_straight =
            i0 >= 0 && a->nb[0] == size && (params.edge != EDGE_MIRROR || i == (size_t)params.start[0]);
        run = is_straight ? GGML_MIN(period - i, (size_t)(a->ne[0] - i0)) : 1;
        if (i0 >= 0) memcpy(out + i * size, row + i0 * a->nb[0], run * size);
    }
    for (size_t done = period; done < n; done *= 2) memcpy(out + done * size, out, GGML_MIN(done, n - done) * size);
}

bool run_shift(const struct step *step, struct ggml_threadpool *pool) { return for_each_row(step, pool, 0, shift_row); }

static void repeat_back_row(const struct step *step, struct row_index at, void *memory) {
    const struct ggml_tensor *a = step->node->src[0];
    const int64_t *ne = step->out->ne;
    float *sums = memset(memory, 0, a->ne[0] * sizeof(float)), *out = row_at(step->out, at);
    for (size_t i3 = at.i3; i3 < (size_t)a->ne[3]; i3 += ne[3]) {
        for (size_t i2 = at.i2; i2 < (size_t)a->ne[2]; i2 += ne[2]) {
            for (size_t i1 = at.i1; i1 < (size_t)a->ne[1]; i1 += ne[1])
                step->kernels->add(sums, sums, row_at(a, (struct row_index){i1, i2, i3}), a->ne[0]);
        }
    }
    memset(out, 0, ne[0] * sizeof *out);
    for (int64_t i = 0; i < a->ne[0]; i += ne[0]) step->kernels->add(out, out, sums + i, ne[0]);
}

bool run_repeat_back(const struct step *step, struct ggml_threadpool *pool) {
    return for_each_row(step, pool, step->node->src[0]->ne[0] * sizeof(float), repeat_back_row);
}
