#include "state/format.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "model/model.h"

bool state_check_scope(struct state_scope scope) {
    if (!scope.ctx) return ggml_set_error(GGML_ERROR_INVALID, "a state needs a context");
    return scope.is_whole || memory_sequence(&scope.ctx->memory, scope.id);
}

/* A row from the middle of each tensor tells models, fine-tunes and quantizations apart, without reading them whole.
 * The sum does not depend on the order in which tensors are loaded. */
static bool add_samples(struct ggml_context *tensors, uint32_t *sum) {
    for (struct ggml_tensor *tensor = ggml_get_first_tensor(tensors); tensor;
         tensor = ggml_get_next_tensor(tensors, tensor)) {
        if (tensor->view_src) continue;
        const size_t size = ggml_row_size(tensor->type, tensor->ne[0]), offset = ggml_nrows(tensor) / 2 * size;
        uint8_t *row = ggml_heap_alloc(size, 1);
        if (!row) return false;
        if (tensor->buffer) {
            ggml_backend_tensor_get(tensor, row, offset, size);
        } else {
            memcpy(row, (const char *)tensor->data + offset, size);
        }
        *sum += crc32_z(0, row, size);
        free(row);
    }
    return true;
}

bool state_describe_origin(const struct llama_context *ctx, struct state_origin *origin) {
    const struct llama_context_params *params = &ctx->params;
    const float rope[] = {(float)params->rope_scaling_type, params->rope_freq_base,  params->rope_freq_scale,
                          (float)params->yarn_orig_ctx,     params->yarn_ext_factor, params->yarn_attn_factor,
                          params->yarn_beta_fast,           params->yarn_beta_slow};
    *origin = (struct state_origin){
        .rope_crc = crc32_z(0, (const uint8_t *)rope, sizeof rope),
        .type_k = params->type_k,
        .type_v = params->type_v,
        .token_size = kv_store_token_size(&ctx->memory.kv),
        .recurrent_size = ctx->memory.states.size,
    };
    const char *name = metadata_find(&ctx->model->metadata, "general.name");
    snprintf(origin->model_name, sizeof origin->model_name, "%s", name ? name : ctx->model->arch->name);
    return add_samples(ctx->model->weights.matrices.ctx, &origin->weights_crc) &&
           add_samples(ctx->model->weights.vectors.ctx, &origin->weights_crc);
}

size_t state_record_size(const struct llama_memory_i *memory, const struct state_record *record) {
    return (size_t)(record->length - record->n_shared) * (sizeof(llama_pos) + kv_store_token_size(&memory->kv)) +
           state_recurrent_part_size(memory, record);
}

size_t state_recurrent_part_size(const struct llama_memory_i *memory, const struct state_record *record) {
    if (memory->states.size == 0) return 0;
    return (size_t)(record->length - record->n_shared) * sizeof(llama_token) + sizeof(int32_t) + memory->states.size;
}
