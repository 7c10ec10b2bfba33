/* Runs a function on each row of a tensor, in parallel if there is enough to do. */
#pragma once

#include "cpu/step.h"

/* A task should cover about this many values, to be worth handing to another thread. */
enum { TASK_VALUES = 16384 };

/* The indices along dimensions 1 to 3. */
struct row_index {
    size_t i1, i2, i3;
};

static inline struct row_index row_index_of(const struct ggml_tensor *tensor, size_t row) {
    const size_t matrix = row / tensor->ne[1];
    return (struct row_index){row % tensor->ne[1], matrix % tensor->ne[2], matrix / tensor->ne[2]};
}

/* An empty operand may have no data, and C11 allows no arithmetic on NULL. */
static inline void *row_at(const struct ggml_tensor *tensor, struct row_index at) {
    const size_t offset = at.i1 * tensor->nb[1] + at.i2 * tensor->nb[2] + at.i3 * tensor->nb[3];
    return offset ? (char *)tensor->data + offset : tensor->data;
}

/* The row that stands for `at` when the tensor is repeated. */
static inline void *repeated_row_at(const struct ggml_tensor *tensor, struct row_index at) {
    return row_at(tensor, (struct row_index){at.i1 % tensor->ne[1], at.i2 % tensor->ne[2], at.i3 % tensor->ne[3]});
}

/* A contiguous row of any weight type as floats: the row itself, or `spare`. */
static inline const float *row_floats(const struct step *step, enum ggml_type type, const void *row, size_t n,
                                      float *spare) {
    if (type == GGML_TYPE_F32) return row;
    step->kernels->widen[type](row, spare, (int64_t)n);
    return spare;
}

typedef void row_function(const struct step *step, struct row_index at, void *memory);

/* Visits the rows of `step->out`. Each call gets `memory_size` bytes of its own. */
bool for_each_row(const struct step *step, struct ggml_threadpool *pool, size_t memory_size, row_function *function);

static inline int64_t index_at(const struct ggml_tensor *indices, const void *row, size_t i) {
    return indices->type == GGML_TYPE_I64 ? ((const int64_t *)row)[i] : ((const int32_t *)row)[i];
}

/* Fails unless every value of an I32 or I64 tensor is in [0, limit). `what` names them in the error. */
bool check_indices(const struct ggml_tensor *node, const struct ggml_tensor *indices, int64_t limit, const char *what);
