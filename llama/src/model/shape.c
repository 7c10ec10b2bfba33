#include "model/shape.h"

#include <string.h>

#include "arch/arch.h"
#include "model/keys.h"
#include "runtime/limits.h"

static const float DEFAULT_ROPE_BASE = 10000.0f;

static bool read_blocks(struct shape *shape, struct keys *keys) {
    shape->n_blocks = keys_int(keys, "block_count", 1, MAX_BLOCKS);
    shape->blocks = ggml_heap_alloc(shape->n_blocks, sizeof *shape->blocks);
    if (!shape->blocks) return false;
    for (int32_t i = 0; i < shape->n_blocks; i++) {
        struct block_shape *block = &shape->blocks[i];
        block->n_head = keys_per_block(keys, "attention.head_count", i, MAX_HEADS, 0);
        block->n_head_kv = keys_per_block(keys, "attention.head_count_kv", i, MAX_HEADS, block->n_head);
        block->n_ff = keys_per_block(keys, "feed_forward_length", i, MAX_WIDTH, shape->n_ff_expert);
        if (keys->failed) return false;
        if (block->n_head % block->n_head_kv != 0) {
            return ggml_set_error(GGML_ERROR_INVALID, "%d attention heads cannot share %d key and value heads evenly",
                                  block->n_head, block->n_head_kv);
        }
    }
    return true;
}

static bool read_heads(struct shape *shape, struct keys *keys) {
    const int32_t usual = shape->n_embd / shape->blocks[0].n_head;
    shape->key_size = keys_int_or(keys, "attention.key_length", 1, GGML_MAX_HEAD_SIZE, usual);
    shape->value_size = keys_int_or(keys, "attention.value_length", 1, GGML_MAX_HEAD_SIZE, usual);
    if (keys->failed) return false;
    if (GGML_MIN(shape->key_size, shape->value_size) < 1 ||
        GGML_MAX(shape->key_size, shape->value_size) > GGML_MAX_HEAD_SIZE) {
        return ggml_set_error(GGML_ERROR_INVALID, "heads of %d values are outside the limits of 1 and %d", usual,
                              GGML_MAX_HEAD_SIZE);
    }
    return true;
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

static bool read_rope(struct shape *shape, const struct arch *arch, struct keys *keys) {
    struct rope_shape *rope = &shape->rope;
    const float factor = keys_float_or(keys, "rope.scaling.factor", keys_float_or(keys, "rope.scale_linear", 1.0f));
    const char *scaling = keys_string_or(keys, "rope.scaling.type", "linear");
    rope->n_dims = keys_int_or(keys, "rope.dimension_count", 0, shape->key_size, shape->key_size);
    rope->n_ctx_original = keys_int_or(keys, "rope.scaling.original_context_length", 1, INT32_MAX, shape->n_ctx_train);
    rope->freq_base = keys_float_or(keys, "rope.freq_base", DEFAULT_ROPE_BASE);
    rope->freq_scale = factor == 0.0f ? 1.0f : 1.0f / factor;
    rope->attn_factor = keys_float_or(keys, "rope.scaling.attn_factor", 1.0f);
    if (keys->failed || !parse_scaling(scaling, &rope->scaling)) return false;
    if (arch->positions != POSITIONS_LEARNED && (rope->n_dims == 0 || rope->n_dims % 2 != 0)) {
        return ggml_set_error(GGML_ERROR_INVALID, "RoPE turns pairs, so it cannot cover %d values", rope->n_dims);
    }
    return true;
}

bool shape_read(struct shape *shape, const struct arch *arch, const struct gguf_context *gguf) {
    struct keys keys = {.gguf = gguf, .prefix = arch->name};
    shape->n_ctx_train = keys_int(&keys, "context_length", 1, INT32_MAX);
    shape->n_embd = keys_int(&keys, "embedding_length", 1, MAX_WIDTH);
    shape->norm_epsilon =
        keys_float(&keys, arch->norm == NORM_RMS ? "attention.layer_norm_rms_epsilon" : "attention.layer_norm_epsilon");
    shape->n_experts = arch->needs_experts ? keys_int(&keys, "expert_count", 1, MAX_EXPERTS)
                                           : keys_int_or(&keys, "expert_count", 0, MAX_EXPERTS, 0);
    if (shape->n_experts > 0) {
        shape->n_experts_used = keys_int(&keys, "expert_used_count", 1, shape->n_experts);
        shape->n_ff_expert = keys_int_or(&keys, "expert_feed_forward_length", 0, MAX_WIDTH, 0);
    }
    return read_blocks(shape, &keys) && read_heads(shape, &keys) && read_rope(shape, arch, &keys);
}
