#include "calibration/covariance.h"

/* Only the lower triangle is needed, so each strip of rows is multiplied as far as the diagonal. */
enum { STRIP = 128, MAX_STRIPS = GGML_COVARIANCE_SPAN / STRIP, TENSORS_PER_STRIP = 3, TRANSPOSE_TILE = 16 };

static void transpose(const struct ggml_tensor *input, int64_t first_column, struct ggml_tensor *columns) {
    const int64_t n_tokens = input->ne[1];
    for (int64_t first = 0; first < n_tokens; first += TRANSPOSE_TILE) {
        for (int64_t column = 0; column < columns->ne[1]; column++) {
            for (int64_t token = first; token < GGML_MIN(n_tokens, first + TRANSPOSE_TILE); token++) {
                const float *row = (const float *)((const char *)input->data + token * input->nb[1]);
                ((float *)columns->data)[column * n_tokens + token] = row[first_column + column];
            }
        }
    }
}

static bool add_span(struct ggml_context *ctx, float *sums, int64_t stride, struct ggml_tensor *columns,
                     int32_t n_threads) {
    const int64_t n_tokens = columns->ne[0], size = columns->ne[1];
    const size_t step = columns->nb[1];
    struct ggml_cgraph *graph = ggml_new_graph(ctx);
    struct ggml_tensor *strips[MAX_STRIPS];
    for (int64_t first = 0; first < size; first += STRIP) {
        const int64_t end = GGML_MIN(size, first + STRIP);
        strips[first / STRIP] = ggml_mul_mat(ctx, ggml_view_2d(ctx, columns, n_tokens, end, step, 0),
                                             ggml_view_2d(ctx, columns, n_tokens, end - first, step, first * step));
        ggml_build_forward_expand(graph, strips[first / STRIP]);
    }
    if (ggml_graph_compute_with_ctx(ctx, graph, n_threads) != GGML_STATUS_SUCCESS) return false;
    for (int64_t i = 0; i < size; i++) {
        const float *products = (const float *)strips[i / STRIP]->data + i % STRIP * strips[i / STRIP]->ne[0];
        for (int64_t j = 0; j <= i; j++) sums[i * stride + j] += products[j];
    }
    return true;
}

bool covariance_add(struct covariance *covariance, const struct ggml_tensor *input, int32_t n_threads) {
    const int64_t stride = GGML_MIN(covariance->n_columns, GGML_COVARIANCE_SPAN), n_tokens = input->ne[1];
    if (!covariance->sums) covariance->sums = ggml_heap_alloc(covariance_size(covariance), sizeof(float));
    const size_t overhead = (TENSORS_PER_STRIP * MAX_STRIPS + 1) * (ggml_tensor_overhead() + GGML_MEM_ALIGN);
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){
        .mem_size = stride * (n_tokens + stride) * sizeof(float) + overhead + ggml_graph_overhead()});
    bool ok = covariance->sums && ctx;
    for (int64_t first = 0; ok && first < covariance->n_columns; first += stride) {
        ggml_reset(ctx);
        const int64_t size = GGML_MIN(stride, covariance->n_columns - first);
        struct ggml_tensor *columns = ggml_new_tensor_2d(ctx, GGML_TYPE_F32, n_tokens, size);
        if (columns) transpose(input, first, columns);
        ok = columns && add_span(ctx, covariance->sums + first * stride, stride, columns,
                                 n_threads > 0 ? n_threads : ggml_cpu_default_threads());
    }
    covariance->n_tokens += n_tokens;
    ggml_free(ctx);
    return ok;
}
