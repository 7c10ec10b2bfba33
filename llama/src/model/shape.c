#include "model/shape.h"

#include <math.h>
#include <string.h>

#include "arch/arch.h"
#include "model/keys.h"
#include "runtime/limits.h"

static const float DEFAULT_ROPE_BASE = 10000, YARN_BETA_FAST = 32, YARN_BETA_SLOW = 1, USUAL_ALIBI_BIAS = 8;

enum { GATING_SOFTMAX = 1, GATING_SIGMOID = 2 };

static float factor_or_one(struct keys *keys, const char *name) {
    const float factor = keys_float_or(keys, name, 0);
    return factor > 0 ? factor : 1;
}

static void read_constants(struct shape *shape, const struct arch *arch, struct keys *keys) {
    const char *epsilon = arch->norm == NORM_RMS ? "attention.layer_norm_rms_epsilon" : "attention.layer_norm_epsilon";
    shape->n_ctx_train = keys_int(keys, "context_length", 1, INT32_MAX);
    shape->n_embd = keys_int(keys, "embedding_length", 1, MAX_WIDTH);
    shape->norm_epsilon = keys_float(keys, epsilon);
    shape->embedding_scale =
        arch->scales_embedding ? sqrtf((float)shape->n_embd) : factor_or_one(keys, "embedding_scale");
    shape->residual_scale = factor_or_one(keys, "residual_scale");
    shape->logit_scale = 1 / factor_or_one(keys, "logit_scale");
    shape->logit_cap = keys_float_or(keys, "final_logit_softcapping", 0);
    shape->exact_gelu = keys_bool_or(keys, "cria.exact_gelu", false);
    shape->relu_pooler = keys_bool_or(keys, "cria.relu_pooler", false);
    shape->pooling = keys_int_or(keys, "pooling_type", 0, LLAMA_POOLING_TYPE_RANK, LLAMA_POOLING_TYPE_NONE);
    shape->is_causal = !arch->is_encoder && keys_bool_or(keys, "attention.causal", true);
    shape->score_scale = keys_float_or(keys, "attention.scale", 0);
    shape->qkv_limit = keys_float_or(keys, "attention.clamp_kqv", 0);
    if (arch->positions == POSITIONS_ALIBI) {
        shape->max_alibi_bias = keys_float_or(keys, "attention.max_alibi_bias", USUAL_ALIBI_BIAS);
    }
}

static bool read_experts(struct experts_shape *experts, const struct arch *arch, struct keys *keys) {
    experts->count = arch->needs_experts ? keys_int(keys, "expert_count", 1, MAX_EXPERTS)
                                         : keys_int_or(keys, "expert_count", 0, MAX_EXPERTS, 0);
    if (experts->count == 0) return true;
    experts->n_used = keys_int(keys, "expert_used_count", 1, experts->count);
    experts->n_ff = keys_int_or(keys, "expert_feed_forward_length", 0, MAX_WIDTH, 0);
    const int32_t n_shared = keys_int_or(keys, "expert_shared_count", 0, MAX_SHARED_EXPERTS, 0);
    experts->n_ff_shared =
        keys_int_or(keys, "expert_shared_feed_forward_length", 0, MAX_WIDTH, n_shared * experts->n_ff);
    experts->n_groups = GGML_MAX(keys_int_or(keys, "expert_group_count", 0, experts->count, 1), 1);
    if (experts->n_groups > 1) experts->n_groups_used = keys_int(keys, "expert_group_used_count", 1, experts->n_groups);
    experts->scale = factor_or_one(keys, "expert_weights_scale");
    const int32_t gating = keys_int_or(keys, "expert_gating_func", 0, GATING_SIGMOID, 0);
    experts->sigmoid = gating ? gating == GATING_SIGMOID : arch->sigmoid_router;
    experts->renormalised = keys_bool_or(keys, "expert_weights_norm", arch->expert_weights == EXPERTS_RENORMALISED);
    return experts->count % experts->n_groups == 0 ||
           ggml_set_error(GGML_ERROR_INVALID, "%d experts do not form %d even groups", experts->count,
                          experts->n_groups);
}

static bool is_every(int32_t period, int32_t block) { return period > 0 && (block + 1) % period == 0; }

static int32_t read_window(const struct arch *arch, struct keys *keys, int32_t block) {
    static const char pattern[] = "attention.sliding_window_pattern";
    const bool slides = keys_is_array(keys, pattern)
                            ? keys_per_block(keys, pattern, block, 0, 1, 0)
                            : !is_every(keys_int_or(keys, pattern, 0, INT32_MAX, arch->full_attention_every), block);
    return slides ? keys_int_or(keys, "attention.sliding_window", 0, INT32_MAX, 0) : 0;
}

static bool has_experts(const struct shape *shape, struct keys *keys, int32_t block) {
    const int32_t period = keys_int_or(keys, "moe_every_n_layers", 0, MAX_BLOCKS, 0);
    return shape->experts.count > 0 && block >= keys_int_or(keys, "leading_dense_block_count", 0, MAX_BLOCKS, 0) &&
           (period == 0 || block % period == 1);
}

static struct block_shape read_block(const struct shape *shape, const struct arch *arch, struct keys *keys, int32_t i) {
    const bool rotates = arch->positions == POSITIONS_ROPE_ADJACENT || arch->positions == POSITIONS_ROPE_HALVES;
    struct block_shape block = {
        .rotation = rotates && !is_every(arch->no_rope_every, i) ? ROTATION_MAIN : ROTATION_NONE,
        .cache_owner = i,
    };
    const int32_t least = arch->recurs ? 0 : 1;
    block.n_head = keys_per_block(keys, "attention.head_count", i, least, MAX_HEADS, 0);
    block.n_head_kv = keys_per_block(keys, "attention.head_count_kv", i, least, MAX_HEADS, block.n_head);
    block.n_ff = keys_per_block(keys, "feed_forward_length", i, least, MAX_WIDTH, shape->experts.n_ff);
    const int32_t usual_size =
        shape->n_embd / GGML_MAX(i > 0 && !arch->recurs ? shape->blocks[0].n_head : block.n_head, 1);
    block.key_size = keys_int_or(keys, "attention.key_length", least, GGML_MAX_HEAD_SIZE, usual_size);
    block.value_size = keys_int_or(keys, "attention.value_length", least, GGML_MAX_HEAD_SIZE, usual_size);
    block.window = read_window(arch, keys, i);
    block.has_experts = has_experts(shape, keys, i);
    return block;
}

static bool read_blocks(struct shape *shape, const struct arch *arch, struct keys *keys) {
    const int32_t n_decoding = arch->encodes_source ? keys_int_or(keys, "decoder_block_count", 1, MAX_BLOCKS, 1) : 1;
    const int32_t n_stated = keys_int(keys, "block_count", 1, MAX_BLOCKS), count = GGML_MAX(n_stated, n_decoding);
    shape->n_prediction_blocks = keys_int_or(keys, "nextn_predict_layers", 0, count - 1, 0);
    shape->n_blocks = count - shape->n_prediction_blocks;
    shape->blocks = ggml_heap_alloc(shape->n_blocks, sizeof *shape->blocks);
    for (int32_t i = 0; shape->blocks && i < shape->n_blocks; i++) shape->blocks[i] = read_block(shape, arch, keys, i);
    return shape->blocks && !keys->failed;
}

static bool parse_scaling(const char *name, enum llama_rope_scaling_type *scaling) {
    static const char *const names[] = {
        [LLAMA_ROPE_SCALING_TYPE_NONE] = "none",
        [LLAMA_ROPE_SCALING_TYPE_LINEAR] = "linear",
        [LLAMA_ROPE_SCALING_TYPE_YARN] = "yarn",
        [LLAMA_ROPE_SCALING_TYPE_LONGROPE] = "longrope",
    };
    for (size_t i = 0; i < GGML_COUNTOF(names); i++) {
        if (strcmp(names[i], name) == 0) {
            *scaling = (enum llama_rope_scaling_type)i;
            return true;
        }
    }
    return ggml_set_error(GGML_ERROR_UNSUPPORTED, "unknown RoPE scaling type '%.64s'", name);
}

static bool read_rope(struct rope_shape *rope, const struct shape *shape, struct keys *keys) {
    const float factor = keys_float_or(keys, "rope.scaling.factor", keys_float_or(keys, "rope.scale_linear", 1.0f));
    const char *scaling = keys_string_or(keys, "rope.scaling.type", "linear");
    const int32_t key_size = GGML_MIN(shape->blocks[0].key_size, GGML_MAX_HEAD_SIZE);
    rope->n_dims = keys_int_or(keys, "rope.dimension_count", 0, key_size, key_size);
    rope->n_ctx_original = keys_int_or(keys, "rope.scaling.original_context_length", 1, INT32_MAX, shape->n_ctx_train);
    rope->freq_base = keys_float_or(keys, "rope.freq_base", DEFAULT_ROPE_BASE);
    rope->freq_scale = factor == 0.0f ? 1.0f : 1.0f / factor;
    rope->attn_factor = keys_float_or(keys, "rope.scaling.attn_factor", 1.0f);
    rope->beta_fast = keys_float_or(keys, "rope.scaling.yarn_beta_fast", YARN_BETA_FAST);
    rope->beta_slow = keys_float_or(keys, "rope.scaling.yarn_beta_slow", YARN_BETA_SLOW);
    return !keys->failed && parse_scaling(scaling, &rope->scaling);
}

static bool check_heads(const struct shape *shape, const struct block_shape *block) {
    const int32_t n_rotated = block->rotation == ROTATION_LOCAL ? shape->local_rope.n_dims : shape->rope.n_dims;
    if (block->n_head < 1 || block->n_head_kv < 1 || block->n_head % block->n_head_kv != 0) {
        return ggml_set_error(GGML_ERROR_INVALID, "%d attention heads cannot share %d key and value heads evenly",
                              block->n_head, block->n_head_kv);
    }
    if (GGML_MIN(block->key_size, block->value_size) < 1 ||
        GGML_MAX(block->key_size, block->value_size) > GGML_MAX_HEAD_SIZE) {
        return ggml_set_error(GGML_ERROR_INVALID, "heads of %d and %d values are outside the limits of 1 and %d",
                              block->key_size, block->value_size, GGML_MAX_HEAD_SIZE);
    }
    if (block->rotation != ROTATION_NONE && (n_rotated == 0 || n_rotated % 2 != 0)) {
        return ggml_set_error(GGML_ERROR_INVALID, "RoPE turns pairs, so it cannot cover %d values", n_rotated);
    }
    return true;
}

static bool check_recurrence(const struct recurrence_shape *sizes) {
    if (sizes->n_heads == 0 || (sizes->n_inner % sizes->n_heads == 0 && sizes->n_heads % sizes->n_groups == 0))
        return true;
    return ggml_set_error(GGML_ERROR_INVALID, "%d channels do not form %d even heads in %d even groups", sizes->n_inner,
                          sizes->n_heads, sizes->n_groups);
}

static bool lay_out_memory(struct shape *shape) {
    for (int32_t i = 0; i < shape->n_blocks; i++) {
        struct block_shape *block = &shape->blocks[i];
        if (is_recurrent(block->mixer)) {
            block->cache_owner = -1;
            block->state_size =
                GGML_PAD(convolution_state_size(&shape->recurrence) + scan_state_size(&shape->recurrence), 16);
            shape->state_size += block->state_size;
            continue;
        }
        if (!check_heads(shape, block)) return false;
        shape->n_caches += block->cache_owner == i;
        block->caches_window = block->cache_owner == i;
        if (!block->window && !block->chunk) shape->blocks[block->cache_owner].caches_window = false;
    }
    return true;
}

bool shape_read(struct shape *shape, const struct arch *arch, const struct gguf_context *gguf) {
    struct keys keys = {.gguf = gguf, .prefix = arch->name};
    read_constants(shape, arch, &keys);
    if (!read_experts(&shape->experts, arch, &keys) || !read_blocks(shape, arch, &keys) ||
        !read_rope(&shape->rope, shape, &keys)) {
        return false;
    }
    if (arch->adjust) arch->adjust(shape, &keys);
    return !keys.failed && check_recurrence(&shape->recurrence) && lay_out_memory(shape);
}
