#include "adapter/adapters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "adapter/lora.h"
#include "context/context.h"
#include "model/model.h"

enum { TENSORS_PER_PAIR = 4 };

void adapters_release(struct adapters *adapters) {
    free(adapters->loras);
    free(adapters->directions);
}

static void note_change(struct llama_context *ctx) {
    graph_cache_release(&ctx->graphs);
    ctx->adapters.version++;
    ctx->memory.salt++;
}

static bool check_loras(const struct llama_context *ctx, struct llama_adapter_lora **loras, size_t count,
                        const float *scales) {
    if (!ctx || (count > 0 && (!loras || !scales)))
        return ggml_set_error(GGML_ERROR_INVALID, "adapters need a context and scales");
    for (size_t i = 0; i < count; i++) {
        if (!loras[i] || loras[i]->model != ctx->model)
            return ggml_set_error(GGML_ERROR_INVALID, "adapter %zu was not loaded for this model", i);
        if (!isfinite(scales[i]))
            return ggml_set_error(GGML_ERROR_INVALID, "adapter %zu has the scale %g", i, scales[i]);
    }
    return true;
}

int32_t llama_set_adapters_lora(struct llama_context *ctx, struct llama_adapter_lora **adapters, size_t n_adapters,
                                float *scales) {
    struct scaled_lora *loras =
        check_loras(ctx, adapters, n_adapters, scales) ? ggml_heap_alloc(n_adapters, sizeof *loras) : NULL;
    if (!loras) return -1;
    size_t count = 0;
    for (size_t i = 0; i < n_adapters; i++) {
        if (scales[i] != 0) loras[count++] = (struct scaled_lora){adapters[i], scales[i]};
    }
    free(ctx->adapters.loras);
    ctx->adapters.loras = loras;
    if (count > 0 || ctx->adapters.n_loras > 0) note_change(ctx);
    ctx->adapters.n_loras = count;
    return 0;
}

int32_t llama_set_adapter_cvec(struct llama_context *ctx, const float *data, size_t len, int32_t n_embd,
                               int32_t il_start, int32_t il_end) {
    const int32_t width = llama_model_n_embd(llama_get_model(ctx));
    if (!ctx || (data && n_embd != width)) {
        ggml_set_error(GGML_ERROR_INVALID, "the control vector is %d wide, but the model %d", n_embd, width);
        return -1;
    }
    const size_t n_blocks = ctx->model->shape.n_blocks;
    float *directions = data ? ggml_heap_alloc(n_blocks * width, sizeof *directions) : NULL;
    if (data && !directions) return -1;
    if (data) memcpy(directions + width, data, GGML_MIN(len / width, n_blocks - 1) * width * sizeof *data);
    free(ctx->adapters.directions);
    ctx->adapters.directions = directions;
    ctx->adapters.first_block = GGML_MAX(il_start, 1);
    ctx->adapters.last_block = il_end;
    note_change(ctx);
    return 0;
}

size_t adapters_count_tensors(const struct adapters *adapters) {
    size_t count = 0;
    for (size_t i = 0; i < adapters->n_loras; i++) count += TENSORS_PER_PAIR * adapters->loras[i].lora->n_pairs;
    return count;
}

static struct ggml_tensor *apply(struct ggml_context *ctx, enum weight_use use, struct ggml_tensor *weight,
                                 struct ggml_tensor *x, struct ggml_tensor *indices) {
    if (use == USE_TABLE) return ggml_get_rows(ctx, weight, indices);
    return use == USE_EXPERTS ? ggml_mul_mat_id(ctx, weight, x, indices) : ggml_mul_mat(ctx, weight, x);
}

struct ggml_tensor *adapt(const struct builder *b, enum weight_use use, const struct ggml_tensor *base,
                          struct ggml_tensor *x, struct ggml_tensor *indices, struct ggml_tensor *result) {
    for (size_t i = 0; i < b->adapters->n_loras; i++) {
        const struct scaled_lora *active = &b->adapters->loras[i];
        const struct lora_pair *pair = lora_find(active->lora, base);
        /* An embedding's adapter does not reach a head that is tied to it. */
        if (!pair || pair->is_table != (use == USE_TABLE)) continue;
        struct ggml_tensor *narrow = scaled(b, apply(b->ctx, use, pair->down, x, indices), active->scale * pair->scale);
        result = ggml_add(b->ctx, emit(b, result),
                          apply(b->ctx, use == USE_TABLE ? USE_PRODUCT : use, pair->up, narrow, indices));
    }
    return result;
}

struct ggml_tensor *block_output(const struct builder *b, int32_t block, struct ggml_tensor *x) {
    const struct adapters *adapters = b->adapters;
    const int64_t n_embd = b->model->shape.n_embd;
    if (adapters->directions && block >= adapters->first_block && block <= adapters->last_block) {
        struct ggml_tensor *direction = ggml_new_tensor_1d(b->ctx, GGML_TYPE_F32, n_embd);
        x = ggml_add(b->ctx, x, tensor_placed_at(direction, adapters->directions + block * n_embd));
    }
    return emit(b, ggml_format_name(x, "l_out-%d", block));
}
