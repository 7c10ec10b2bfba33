#include "cpu/ops/each_row.h"

#include <inttypes.h>

struct row_loop {
    const struct step *step;
    row_function *function;
    size_t n_rows, rows_per_task;
};

static void run_rows(void *context, size_t task, void *memory) {
    const struct row_loop *loop = context;
    const size_t first = task * loop->rows_per_task, end = GGML_MIN(first + loop->rows_per_task, loop->n_rows);
    for (size_t row = first; row < end; row++) loop->function(loop->step, row_index_of(loop->step->out, row), memory);
}

bool for_each_row(const struct step *step, struct ggml_threadpool *pool, size_t memory_size, row_function *function) {
    const size_t row_length = GGML_MAX(step->out->ne[0], step->node->src[0]->ne[0]);
    struct row_loop loop = {step, function, ggml_nrows(step->out), GGML_CEIL_DIV(TASK_VALUES, row_length)};
    if (!pool_reserve_thread_memory(pool, memory_size)) return false;
    pool_run(pool, GGML_CEIL_DIV(loop.n_rows, loop.rows_per_task), run_rows, &loop);
    return true;
}

bool check_indices(const struct ggml_tensor *node, const struct ggml_tensor *indices, int64_t limit, const char *what) {
    const size_t n_rows = ggml_nrows(indices);
    for (size_t row = 0; row < n_rows; row++) {
        const void *values = row_at(indices, row_index_of(indices, row));
        for (int64_t i = 0; i < indices->ne[0]; i++) {
            const int64_t value = index_at(indices, values, i);
            if (value >= 0 && value < limit) continue;
            return ggml_set_error(GGML_ERROR_INVALID, "%s '%s': %s %" PRId64 " is out of range: there are %" PRId64,
                                  ggml_op_desc(node), node->name, what, value, limit);
        }
    }
    return true;
}
