/* Solves triangular systems by substitution. A task is some columns of one matrix. */
#include "cpu/ops/each_row.h"

enum { TASK_COLUMNS = 256 };

static void solve_columns(void *context, size_t task, void *memory) {
    GGML_UNUSED(memory);
    const struct step *step = context;
    const struct ggml_tensor *out = step->out;
    const struct triangle_params params = triangle_params_of(step->node);
    const size_t n = out->ne[1], n_parts = GGML_CEIL_DIV(out->ne[0], TASK_COLUMNS);
    const size_t first = task % n_parts * TASK_COLUMNS, count = GGML_MIN(TASK_COLUMNS, out->ne[0] - first);
    struct row_index at = row_index_of(out, task / n_parts * n), known = at;
    for (size_t n_known = 0; n_known < n; n_known++) {
        at.i1 = params.is_lower ? n_known : n - 1 - n_known;
        const float *factors = row_at(step->node->src[0], at);
        float *x = (float *)row_at(out, at) + first;
        memcpy(x, (const float *)row_at(step->node->src[1], at) + first, count * sizeof *x);
        for (size_t i = 0; i < n_known; i++) {
            known.i1 = params.is_lower ? i : n - 1 - i;
            step->kernels->blend(x, (const float *)row_at(out, known) + first, count, 1, -factors[known.i1]);
        }
        for (size_t i = 0; !params.has_unit_diagonal && i < count; i++) x[i] /= factors[at.i1];
    }
}

bool run_solve_tri(const struct step *step, struct ggml_threadpool *pool) {
    const int64_t *ne = step->out->ne;
    pool_run(pool, ne[2] * ne[3] * GGML_CEIL_DIV(ne[0], TASK_COLUMNS), solve_columns, (void *)step);
    return true;
}
