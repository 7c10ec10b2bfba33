/* Ops whose result is one value. Threads take whole rows, and one adds up their terms in order. */
#include "cpu/math.h"
#include "cpu/ops/each_row.h"

typedef double row_term(const struct step *step, struct row_index at, float *spare);

struct total {
    const struct step *step;
    row_term *term_of;
    double *terms;
    size_t n_rows, rows_per_task;
};

static void find_terms(void *context, size_t task, void *memory) {
    const struct total *total = context;
    const size_t first = task * total->rows_per_task, end = GGML_MIN(first + total->rows_per_task, total->n_rows);
    for (size_t row = first; row < end; row++)
        total->terms[row] = total->term_of(total->step, row_index_of(total->step->node->src[0], row), memory);
}

static bool add_rows(const struct step *step, struct ggml_threadpool *pool, row_term *term_of, double *sum) {
    const struct ggml_tensor *a = step->node->src[0];
    *sum = 0;
    if (ggml_is_empty(a)) return true;
    struct total total = {step, term_of, pool_shared_memory(pool, ggml_nrows(a) * sizeof(double)), ggml_nrows(a),
                          GGML_CEIL_DIV(TASK_VALUES, a->ne[0])};
    if (!total.terms || !pool_reserve_thread_memory(pool, a->ne[0] * sizeof(float))) return false;
    pool_run(pool, GGML_CEIL_DIV(total.n_rows, total.rows_per_task), find_terms, &total);
    for (size_t row = 0; row < total.n_rows; row++) *sum += total.terms[row];
    return true;
}

static double row_sum(const struct step *step, struct row_index at, float *spare) {
    GGML_UNUSED(spare);
    const struct ggml_tensor *a = step->node->src[0];
    const float *x = row_at(a, at);
    double sum = 0;
    for (int64_t i = 0; i < a->ne[0]; i += SLAB) sum += step->kernels->sum(x + i, GGML_MIN(SLAB, a->ne[0] - i));
    return sum;
}

bool run_sum(const struct step *step, struct ggml_threadpool *pool) {
    double sum;
    if (!add_rows(step, pool, row_sum, &sum)) return false;
    *(float *)step->out->data = (float)sum;
    return true;
}

static double row_matches(const struct step *step, struct row_index at, float *spare) {
    GGML_UNUSED(spare);
    const int32_t *a = row_at(step->node->src[0], at), *b = row_at(step->node->src[1], at);
    int64_t count = 0;
    for (int64_t i = 0; i < step->node->src[0]->ne[0]; i++) count += a[i] == b[i];
    return (double)count;
}

bool run_count_equal(const struct step *step, struct ggml_threadpool *pool) {
    double count;
    if (!add_rows(step, pool, row_matches, &count)) return false;
    *(int64_t *)step->out->data = (int64_t)count;
    return true;
}

static double row_cross_entropy(const struct step *step, struct row_index at, float *spare) {
    const size_t n = step->node->src[0]->ne[0];
    const float *logits = row_at(step->node->src[0], at), *labels = row_at(step->node->src[1], at);
    float peak;
    const double log_sum = math_log(step->kernels->exponentiate(memcpy(spare, logits, n * sizeof *spare), n, 1, &peak));
    double loss = 0;
    for (size_t i = 0; i < n; i++) loss += labels[i] == 0 ? 0 : labels[i] * (log_sum + peak - logits[i]);
    return loss;
}

bool run_cross_entropy(const struct step *step, struct ggml_threadpool *pool) {
    double loss;
    if (!add_rows(step, pool, row_cross_entropy, &loss)) return false;
    *(float *)step->out->data = (float)(loss / (double)ggml_nrows(step->node->src[0]));
    return true;
}
