/* Copies and conversions, and picking rows. */
#include <math.h>

#include "cpu/ops/each_row.h"
#include "cpu/pack.h"

/* Moves values [first, first + count) of a tensor, counted in row order, from or to `dense`. */
static void transfer(const struct ggml_tensor *tensor, size_t first, size_t count, char *dense, bool to_tensor) {
    const size_t block_size = ggml_type_size(tensor->type), block_values = ggml_blck_size(tensor->type);
    const size_t row_blocks = tensor->ne[0] / block_values, end = (first + count) / block_values;
    for (size_t block = first / block_values; block < end;) {
        const size_t column = block % row_blocks, n_blocks = GGML_MIN(row_blocks - column, end - block);
        char *stored = (char *)row_at(tensor, row_index_of(tensor, block / row_blocks)) + column * tensor->nb[0];
        char *from = to_tensor ? dense : stored, *to = to_tensor ? stored : dense;
        const size_t from_step = to_tensor ? block_size : tensor->nb[0],
                     to_step = to_tensor ? tensor->nb[0] : block_size;
        if (tensor->nb[0] == block_size) {
            memcpy(to, from, n_blocks * block_size);
        } else if (block_size == sizeof(float)) { /* a constant size needs no call */
            for (size_t i = 0; i < n_blocks; i++) memcpy(to + i * to_step, from + i * from_step, sizeof(float));
        } else {
            for (size_t i = 0; i < n_blocks; i++) memcpy(to + i * to_step, from + i * from_step, block_size);
        }
        dense += n_blocks * block_size;
        block += n_blocks;
    }
}

static void to_floats(const struct cpu_kernels *kernels, enum ggml_type type, const void *values, float *out,
                      size_t n) {
    if (type != GGML_TYPE_I32) kernels->widen[type](values, out, (int64_t)n);
    for (size_t i = 0; type == GGML_TYPE_I32 && i < n; i++) out[i] = (float)((const int32_t *)values)[i];
}

/* CPUs disagree on floats that do not fit, so those saturate here. */
static int32_t truncated(float value) {
    return isnan(value) ? 0 : value >= 0x1p31F ? INT32_MAX : value <= -0x1p31F ? INT32_MIN : (int32_t)value;
}

void ggml_cpu_fp32_to_i32(const float *src, int32_t *dst, int64_t n) {
    for (int64_t i = 0; i < n; i++) dst[i] = truncated(src[i]);
}

static void from_floats(enum ggml_type type, const float *floats, void *out, size_t n) {
    if (type != GGML_TYPE_I32) ggml_get_type_traits(type)->from_float_ref(floats, out, (int64_t)n);
    if (type == GGML_TYPE_I32) ggml_cpu_fp32_to_i32(floats, out, (int64_t)n);
}

struct copy_memory {
    float floats[TASK_VALUES];
    _Alignas(CACHE_LINE) char stored[TASK_VALUES * sizeof(double)];
};

static void copy_stretch(void *context, size_t task, void *thread_memory) {
    const struct step *step = context;
    const struct ggml_tensor *from = step->node->src[0], *to = step->out;
    struct copy_memory *memory = thread_memory;
    const size_t first = task * TASK_VALUES, count = GGML_MIN(TASK_VALUES, ggml_nelements(to) - first);
    transfer(from, first, count, memory->stored, false);
    if (from->type != to->type) {
        to_floats(step->kernels, from->type, memory->stored, memory->floats, count);
        from_floats(to->type, memory->floats, memory->stored, count);
    }
    transfer(to, first, count, memory->stored, true);
}

bool run_copy(const struct step *step, struct ggml_threadpool *pool) {
    if (!pool_reserve_thread_memory(pool, sizeof(struct copy_memory))) return false;
    pool_run(pool, GGML_CEIL_DIV(ggml_nelements(step->out), TASK_VALUES), copy_stretch, (void *)step);
    return true;
}

static void get_row(const struct step *step, struct row_index at, void *memory) {
    const struct ggml_tensor *table = step->node->src[0];
    const int32_t *indices = row_at(step->node->src[1], (struct row_index){at.i2, at.i3, 0});
    const struct row_index picked = {indices[at.i1], at.i2, at.i3};
    const void *row = memory;
    if (tensor_is_packed(table)) {
        const struct tile_layout layout = tile_layout_of(step->kernels, table->type, table->ne[0]);
        packed_read_row(table, &layout, at.i3 * table->ne[2] + at.i2, picked.i1, memory);
    } else {
        row = row_at(table, picked);
    }
    if (table->type == step->out->type) {
        memcpy(row_at(step->out, at), row, ggml_row_size(table->type, table->ne[0]));
    } else {
        step->kernels->widen[table->type](row, row_at(step->out, at), table->ne[0]);
    }
}

bool run_get_rows(const struct step *step, struct ggml_threadpool *pool) {
    const struct ggml_tensor *table = step->node->src[0];
    return check_indices(step->node, step->node->src[1], table->ne[1], "row") &&
           for_each_row(step, pool, ggml_row_size(table->type, table->ne[0]), get_row);
}

static void concat_row(const struct step *step, struct row_index at, void *memory) {
    GGML_UNUSED(memory);
    const struct ggml_tensor *a = step->node->src[0], *b = step->node->src[1];
    const int dim = concat_params_of(step->node).dim;
    size_t i[] = {0, at.i1, at.i2, at.i3};
    const size_t a_size = ggml_row_size(a->type, a->ne[0]), b_size = ggml_row_size(b->type, b->ne[0]);
    char *out = row_at(step->out, at);
    if (i[dim] < (size_t)a->ne[dim]) {
        memcpy(out, row_at(a, at), a_size);
        if (dim > 0) return;
        out += a_size;
    }
    if (dim > 0) i[dim] -= a->ne[dim];
    if (b->ne[0] > 0) memcpy(out, row_at(b, (struct row_index){i[1], i[2], i[3]}), b_size);
}

bool run_concat(const struct step *step, struct ggml_threadpool *pool) {
    return for_each_row(step, pool, 0, concat_row);
}
