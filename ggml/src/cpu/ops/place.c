/* Ops that write values into a part of a tensor. Where parts may coincide, one thread writes them in order. */
#include "cpu/ops/each_row.h"

bool run_region(const struct step *step, struct ggml_threadpool *pool) {
    GGML_UNUSED(pool);
    const struct ggml_tensor *a = step->node->src[0], *b = step->node->src[1];
    const struct region_params params = region_params_of(step->node);
    if (step->out->data != a->data) memcpy(step->out->data, a->data, ggml_nbytes(a));
    for (int64_t row = 0; !ggml_is_empty(b) && row < ggml_nrows(b); row++) {
        const struct row_index at = row_index_of(b, row);
        void *out =
            (char *)step->out->data + params.offset + at.i1 * params.nb1 + at.i2 * params.nb2 + at.i3 * params.nb3;
        if (step->node->op == GGML_OP_ACC) {
            step->kernels->add(out, out, row_at(b, at), b->ne[0]);
        } else {
            memmove(out, row_at(b, at), b->ne[0] * sizeof(float));
        }
    }
    return true;
}

static void set_matrix_rows(void *context, size_t matrix, void *memory) {
    GGML_UNUSED(memory);
    const struct ggml_tensor *table = context, *rows = table->src[1], *ids = table->src[2];
    struct row_index at = {0, matrix % rows->ne[2], matrix / rows->ne[2]};
    for (; at.i1 < (size_t)rows->ne[1]; at.i1++) {
        const int64_t id = index_at(ids, repeated_row_at(ids, (struct row_index){at.i2, at.i3, 0}), at.i1);
        void *out = row_at(table, (struct row_index){id, at.i2, at.i3});
        if (table->type == GGML_TYPE_F32) {
            memmove(out, row_at(rows, at), rows->ne[0] * sizeof(float));
        } else {
            ggml_get_type_traits(table->type)->from_float_ref(row_at(rows, at), out, rows->ne[0]);
        }
    }
}

bool run_set_rows(const struct step *step, struct ggml_threadpool *pool) {
    const struct ggml_tensor *node = step->node;
    if (!check_indices(node, node->src[2], node->ne[1], "row")) return false;
    pool_run(pool, node->ne[2] * node->ne[3], set_matrix_rows, (void *)node);
    return true;
}

bool run_get_rows_back(const struct step *step, struct ggml_threadpool *pool) {
    GGML_UNUSED(pool);
    const struct ggml_tensor *out = step->out, *rows = out->src[0], *ids = out->src[1];
    if (!check_indices(out, ids, out->ne[1], "row")) return false;
    memset(out->data, 0, ggml_nbytes(out));
    for (int64_t row = 0; row < ggml_nrows(rows); row++) {
        const struct row_index at = row_index_of(rows, row);
        const int32_t *picks = row_at(ids, (struct row_index){at.i2, at.i3, 0});
        float *sums = row_at(out, (struct row_index){picks[at.i1], at.i2, at.i3});
        step->kernels->add(sums, sums, row_at(rows, at), out->ne[0]);
    }
    return true;
}

static void diag_row(const struct step *step, struct row_index at, void *memory) {
    GGML_UNUSED(memory);
    float *out = memset(row_at(step->out, at), 0, step->out->ne[0] * sizeof(float));
    out[at.i1] = ((const float *)repeated_row_at(step->node->src[0], at))[at.i1];
}

bool run_diag(const struct step *step, struct ggml_threadpool *pool) { return for_each_row(step, pool, 0, diag_row); }

static void band_row(const struct step *step, struct row_index at, void *memory) {
    GGML_UNUSED(memory);
    const struct band_params band = band_params_of(step->node);
    const float *x = row_at(step->node->src[0], at);
    float *out = row_at(step->out, at);
    for (int64_t i = 0, lead = -(int64_t)at.i1; i < step->out->ne[0]; i++, lead++)
        out[i] = lead >= band.low && lead <= band.high ? x[i] : band.filler;
}

bool run_band(const struct step *step, struct ggml_threadpool *pool) { return for_each_row(step, pool, 0, band_row); }
