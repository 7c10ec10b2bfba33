#include "state/format.h"

#include <zlib.h>

#include "model/model.h"

bool state_check_scope(struct state_scope scope) {
    if (!scope.ctx) return ggml_set_error(GGML_ERROR_INVALID, "a state needs a context");
    return scope.is_whole || memory_sequence(&scope.ctx->memory, scope.id);
}

struct state_origin state_origin_of(const struct llama_context *ctx) {
    const struct llama_context_params *params = &ctx->params;
    const float rope[] = {(float)params->rope_scaling_type, params->rope_freq_base,  params->rope_freq_scale,
                          (float)params->yarn_orig_ctx,     params->yarn_ext_factor, params->yarn_attn_factor,
                          params->yarn_beta_fast,           params->yarn_beta_slow};
    struct state_origin origin = {
        .weights_crc = ctx->model->weights.fingerprint,
        .rope_crc = crc32_z(0, (const uint8_t *)rope, sizeof rope),
        .type_k = params->type_k,
        .type_v = params->type_v,
        .token_size = kv_store_token_size(&ctx->memory.kv),
        .recurrent_size = ctx->memory.states.size,
    };
    const char *name = metadata_find(&ctx->model->metadata, "general.name");
    snprintf(origin.model_name, sizeof origin.model_name, "%s", name ? name : ctx->model->arch->name);
    return origin;
}

size_t state_record_size(const struct llama_memory_i *memory, const struct state_record *record) {
    return (size_t)(record->length - record->n_shared) * (sizeof(llama_pos) + kv_store_token_size(&memory->kv)) +
           state_recurrent_part_size(memory, record);
}

size_t state_recurrent_part_size(const struct llama_memory_i *memory, const struct state_record *record) {
    if (memory->states.size == 0) return 0;
    return (size_t)(record->length - record->n_shared) * sizeof(llama_token) + sizeof(int32_t) + memory->states.size;
}

void *state_new_scratch(const struct llama_memory_i *memory) {
    return ggml_heap_alloc(STATE_GROUP_SIZE,
                           kv_store_token_size(&memory->kv) + kv_store_token_size(&memory->windows.kv));
}
