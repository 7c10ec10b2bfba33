#include "merge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "llama.h"

enum { BAND_ROWS = 512, TENSORS_PER_ADAPTER = 16 };

/* Rows of one expert. */
struct band {
    int64_t id, expert, first_row, n_rows;
};

static struct ggml_tensor *rows_as_floats(struct ggml_context *ctx, struct ggml_tensor *tensor, int64_t expert,
                                          int64_t first, int64_t count) {
    const size_t offset = expert * tensor->nb[2] + first * tensor->nb[1];
    return ggml_cast(ctx, ggml_view_2d(ctx, tensor, tensor->ne[0], count, tensor->nb[1], offset), GGML_TYPE_F32);
}

static bool add_adapter(const struct merge *merge, const struct adapter *adapter, const struct band *band,
                        float *values) {
    const char *name = gguf_get_tensor_name(merge->base.gguf, band->id);
    struct ggml_tensor *a, *b;
    if (!adapter_find(adapter, name, &a, &b)) return true;
    const int64_t rank = b->ne[0], width = gguf_get_tensor_shape(merge->base.gguf, band->id)[0];
    const size_t n_floats = 2 * rank * width + band->n_rows * (rank + width);
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){
        .mem_size = n_floats * sizeof(float) + TENSORS_PER_ADAPTER * ggml_tensor_overhead() + ggml_graph_overhead()});
    if (!ctx) return false;

    const bool is_embedding = strcmp(name, TOKEN_EMBEDDING) == 0;
    struct ggml_tensor *columns =
        is_embedding ? rows_as_floats(ctx, b, 0, 0, width)
                     : ggml_cont(ctx, ggml_transpose(ctx, rows_as_floats(ctx, a, band->expert, 0, rank)));
    struct ggml_tensor *change = ggml_mul_mat(
        ctx, columns, rows_as_floats(ctx, is_embedding ? a : b, band->expert, band->first_row, band->n_rows));
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    ggml_build_forward_expand(graph, change);
    const bool ok = change && ggml_graph_compute_with_ctx(ctx, graph, merge->n_threads) == GGML_STATUS_SUCCESS;
    const float scale = adapter->scale * (adapter->alpha != 0 ? adapter->alpha / (float)rank : 1);
    for (int64_t i = 0; ok && i < band->n_rows * width; i++) values[i] += scale * ((const float *)change->data)[i];
    ggml_free(ctx);
    return ok;
}

static enum ggml_type merged_type(enum ggml_type type) { return type == GGML_TYPE_F32 ? type : GGML_TYPE_F16; }

static bool append_band(const struct merge *merge, const struct band *band, float *values, void *stored,
                        struct gguf_output *output) {
    const enum ggml_type type = gguf_get_tensor_type(merge->base.gguf, band->id), new_type = merged_type(type);
    const int64_t *shape = gguf_get_tensor_shape(merge->base.gguf, band->id), count = band->n_rows * shape[0];
    const size_t offset = (band->expert * shape[1] + band->first_row) * ggml_row_size(type, shape[0]);
    if (!gguf_source_read(&merge->base, band->id, offset, ggml_row_size(type, count), stored)) return false;
    ggml_get_type_traits(type)->to_float(stored, values, count);
    for (size_t i = 0; i < merge->n_adapters; i++) {
        if (!add_adapter(merge, &merge->adapters[i], band, values)) return false;
    }
    for (int64_t i = 0; i < count; i++) {
        if (fabsf(values[i]) < (new_type == GGML_TYPE_F16 ? 65520 : INFINITY)) continue;
        return ggml_set_error(GGML_ERROR_INVALID, "a merged weight is %g, which %s cannot hold", values[i],
                              ggml_type_name(new_type));
    }
    ggml_get_type_traits(new_type)->from_float_ref(values, stored, count);
    return gguf_output_append(output, stored, ggml_row_size(new_type, count));
}

static bool is_adapted(const struct merge *merge, int64_t id) {
    struct ggml_tensor *a, *b;
    for (size_t i = 0; i < merge->n_adapters; i++) {
        if (adapter_find(&merge->adapters[i], gguf_get_tensor_name(merge->base.gguf, id), &a, &b)) return true;
    }
    return false;
}

static bool append_tensor(struct gguf_output *output, int64_t id, void *user_data) {
    const struct merge *merge = user_data;
    if (!is_adapted(merge, id)) return gguf_source_copy(&merge->base, id, output);
    const int64_t *shape = gguf_get_tensor_shape(merge->base.gguf, id);
    float *values = ggml_heap_alloc(BAND_ROWS, shape[0] * sizeof(float));
    void *stored = ggml_heap_alloc(BAND_ROWS, shape[0] * sizeof(float));
    bool ok = values && stored;
    for (int64_t expert = 0; ok && expert < shape[2]; expert++) {
        for (int64_t row = 0; ok && row < shape[1]; row += BAND_ROWS) {
            ok = append_band(merge, &(struct band){id, expert, row, GGML_MIN(BAND_ROWS, shape[1] - row)}, values,
                             stored, output);
        }
    }
    free(values);
    free(stored);
    return ok;
}

bool merge_write(struct merge *merge, const char *path) {
    const struct gguf_context *base = merge->base.gguf;
    struct gguf_context *gguf = gguf_init_empty();
    if (!gguf) return false;
    gguf_set_kv(gguf, base);
    for (int64_t id = 0; id < gguf_get_n_tensors(base); id++) {
        const enum ggml_type type = gguf_get_tensor_type(base, id),
                             new_type = is_adapted(merge, id) ? merged_type(type) : type;
        gguf_declare_tensor(gguf, gguf_get_tensor_name(base, id), new_type, GGML_MAX_DIMS,
                            gguf_get_tensor_shape(base, id));
        if (new_type != type) gguf_set_val_u32(gguf, "general.file_type", LLAMA_FTYPE_MOSTLY_F16);
    }
    const bool ok = gguf_write_from_source(gguf, path, append_tensor, merge);
    gguf_free(gguf);
    return ok;
}
