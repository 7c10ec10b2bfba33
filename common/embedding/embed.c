#include "embedding/embed.h"

#include <math.h>
#include <string.h>

#include "util/batch.h"

static const double INT16_SCALE = 32760;

static bool check_inputs(const struct llama_context *ctx, const struct tokens *inputs, size_t n_inputs) {
    const struct llama_model *model = llama_get_model(ctx);
    const bool has_table = !llama_memory_can_shift(llama_get_memory(ctx)) && !llama_model_is_recurrent(model) &&
                           !llama_model_is_hybrid(model);
    const size_t limit =
        GGML_MIN(llama_n_batch(ctx), has_table ? (uint32_t)llama_model_n_ctx_train(model) : UINT32_MAX);
    for (size_t i = 0; i < n_inputs; i++) {
        if (inputs[i].size == 0) return ggml_set_error(GGML_ERROR_INVALID, "input %zu has no tokens", i + 1);
        if (inputs[i].size > limit) {
            return ggml_set_error(GGML_ERROR_LIMIT, "input %zu has %zu tokens, but at most %zu fit", i + 1,
                                  inputs[i].size, limit);
        }
    }
    return true;
}

/* Takes inputs until a micro-batch is full, and returns how many. */
static size_t fill(const struct llama_context *ctx, const struct tokens *inputs, size_t n_inputs,
                   struct llama_batch *batch) {
    size_t count = 0;
    batch->n_tokens = 0;
    for (; count < GGML_MIN(n_inputs, llama_n_seq_max(ctx)); count++) {
        if (count > 0 && batch->n_tokens + inputs[count].size > llama_n_ubatch(ctx)) break;
        for (size_t i = 0; i < inputs[count].size; i++)
            batch_add(batch, inputs[count].data[i], (llama_pos)i, (llama_seq_id)count, true);
    }
    return count;
}

bool embed_all(struct llama_context *ctx, const struct tokens *inputs, size_t n_inputs, struct embeddings *out) {
    const struct llama_model *model = llama_get_model(ctx);
    const enum llama_pooling_type pooling = llama_pooling_type(ctx);
    const bool pools = pooling != LLAMA_POOLING_TYPE_NONE;
    *out = (struct embeddings){.width = pooling == LLAMA_POOLING_TYPE_RANK ? llama_model_n_cls_out(model)
                                                                           : (size_t)llama_model_n_embd_out(model)};
    if (!check_inputs(ctx, inputs, n_inputs)) return false;
    for (size_t i = 0; i < n_inputs; i++) out->n_rows += pools ? 1 : inputs[i].size;

    float *next = out->values = ggml_heap_alloc(out->n_rows, out->width * sizeof *next);
    struct llama_batch batch = llama_batch_init((int32_t)llama_n_batch(ctx), 0, 1);
    bool ok = next && batch.token;
    for (size_t done = 0, count; ok && done < n_inputs; done += count) {
        count = fill(ctx, inputs + done, n_inputs - done, &batch);
        llama_memory_clear(llama_get_memory(ctx), false);
        ok = llama_encode(ctx, batch) == 0;
        for (int32_t i = 0; ok && i < (pools ? (int32_t)count : batch.n_tokens); i++, next += out->width) {
            const float *row = pools ? llama_get_embeddings_seq(ctx, i) : llama_get_embeddings_ith(ctx, i);
            if (row) memcpy(next, row, out->width * sizeof *row);
            ok = row != NULL;
        }
    }
    llama_batch_free(batch);
    return ok;
}

void embedding_normalise(float *row, size_t width, int order) {
    if (order < 0) return;
    double total = 0;
    for (size_t i = 0; i < width; i++) {
        const double size = fabsf(row[i]);
        total = order == 0 ? fmax(total, size) : total + (order == 2 ? size * size : pow(size, order));
    }
    const double norm = order == 0 ? total / INT16_SCALE : pow(total, 1.0 / order);
    for (size_t i = 0; norm > 0 && i < width; i++) row[i] = (float)(row[i] / norm);
}

double embedding_cosine(const float *a, const float *b, size_t width) {
    double product = 0, a_square = 0, b_square = 0;
    for (size_t i = 0; i < width; i++) {
        product += (double)a[i] * b[i];
        a_square += (double)a[i] * a[i];
        b_square += (double)b[i] * b[i];
    }
    return a_square > 0 && b_square > 0 ? product / sqrt(a_square * b_square) : 0;
}
