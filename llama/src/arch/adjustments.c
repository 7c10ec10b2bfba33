#include "arch/adjustments.h"

#include <math.h>
#include <stdlib.h>

#include "model/keys.h"
#include "model/shape.h"
#include "runtime/limits.h"

/* Declares `block`. */
#define EACH_BLOCK(shape)                                                                                              \
    for (struct block_shape *block = (shape)->blocks; block < (shape)->blocks + (shape)->n_blocks; block++)

/* Blocks with a window rotate without the scaling that stretches the others. */
static void use_local_rope(struct shape *shape, struct keys *keys, float usual_base) {
    shape->local_rope = (struct rope_shape){
        .n_dims = shape->rope.n_dims,
        .freq_base = keys_float_or(keys, "rope.freq_base_swa", usual_base),
    };
    EACH_BLOCK(shape) block->rotation = block->window ? ROTATION_LOCAL : ROTATION_MAIN;
}

/* The 27B Gemmas, known by their depth, scale scores by the width that a head would usually have. */
static void scale_gemma_scores(struct shape *shape, struct keys *keys, int32_t depth_of_27b) {
    const float usual_size = (float)shape->n_embd / (float)shape->blocks[0].n_head;
    shape->score_scale =
        keys_float_or(keys, "attention.scale", shape->n_blocks == depth_of_27b ? 1 / sqrtf(usual_size) : 0);
}

void adjust_gemma2(struct shape *shape, struct keys *keys) {
    scale_gemma_scores(shape, keys, 46);
    shape->score_cap = keys_float_or(keys, "attn_logit_softcapping", 50);
    shape->logit_cap = keys_float_or(keys, "final_logit_softcapping", 30);
    if (keys_has(keys, "attention.sliding_window")) return;
    for (int32_t i = 0; i < shape->n_blocks; i += 2) shape->blocks[i].window = 4096;
}

void adjust_gemma3(struct shape *shape, struct keys *keys) {
    scale_gemma_scores(shape, keys, 62);
    use_local_rope(shape, keys, 10000);
}

void adjust_gemma4(struct shape *shape, struct keys *keys) {
    use_local_rope(shape, keys, 10000);
    const int32_t key_size = keys_int(keys, "attention.key_length_swa", 1, GGML_MAX_HEAD_SIZE);
    const int32_t value_size = keys_int(keys, "attention.value_length_swa", 1, GGML_MAX_HEAD_SIZE);
    shape->local_rope.n_dims = keys_int_or(keys, "rope.dimension_count_swa", 1, key_size, key_size);
    shape->score_scale = 1;
    shape->normalises_values = true;
    shape->n_embd_per_block = keys_int_or(keys, "embedding_length_per_layer_input", 0, MAX_WIDTH, 0);

    const int32_t n_owners =
        shape->n_blocks - keys_int_or(keys, "attention.shared_kv_layers", 0, shape->n_blocks - 1, 0);
    int32_t last_owner[2] = {0}; /* without and with a window */
    for (int32_t i = 0; i < shape->n_blocks; i++) {
        struct block_shape *block = &shape->blocks[i];
        if (block->window) block->key_size = key_size, block->value_size = value_size;
        if (i < n_owners) last_owner[block->window > 0] = i;
        block->cache_owner = last_owner[block->window > 0];
    }
}

void adjust_olmo2(struct shape *shape, struct keys *keys) { use_local_rope(shape, keys, shape->rope.freq_base); }

void adjust_gpt_oss(struct shape *shape, struct keys *keys) {
    GGML_UNUSED(keys);
    shape->rope.unrounded_ramp = true;
}

static float yarn_gain(const struct rope_shape *rope, float multiplier) {
    return rope->scaling == LLAMA_ROPE_SCALING_TYPE_YARN ? 1 - multiplier * logf(rope->freq_scale) : 1;
}

void adjust_mistral3(struct shape *shape, struct keys *keys) {
    shape->rope.attn_factor /=
        yarn_gain(&shape->rope, 0.1f * keys_float_or(keys, "rope.scaling.yarn_log_multiplier", 0));
    shape->temperature = (struct temperature){
        .slope = keys_float_or(keys, "attention.temperature_scale", 0),
        .period = shape->rope.n_ctx_original,
    };
    EACH_BLOCK(shape) block->is_tempered = shape->temperature.slope > 0;
}

void adjust_llama4(struct shape *shape, struct keys *keys) {
    enum { USUAL_LENGTH = 8192, MAVERICK_EXPERTS = 128 };
    const bool has_chunks = keys_int_or(keys, "attention.sliding_window", 0, INT32_MAX, 1) > 0;
    const int32_t chunk = keys_int_or(keys, "cria.chunk_length", 1, INT32_MAX, USUAL_LENGTH);
    const int32_t step = keys_int(keys, "interleave_moe_layer_step", 1, MAX_BLOCKS);
    shape->temperature = (struct temperature){
        .slope = keys_float_or(keys, "attention.temperature_scale", 0.1f),
        .period = keys_int_or(keys, "attention.temperature_length", 1, INT32_MAX, USUAL_LENGTH),
        .offset = 1,
    };
    shape->unweighted_qk_norm = keys_bool_or(keys, "cria.qk_norm", shape->experts.count != MAVERICK_EXPERTS);
    shape->experts.n_ff_shared = shape->experts.n_ff;
    EACH_BLOCK(shape) {
        block->window = 0;
        block->is_tempered = block->rotation == ROTATION_NONE;
        block->chunk = has_chunks && block->rotation != ROTATION_NONE ? chunk : 0;
        block->has_experts = (block - shape->blocks + 1) % step == 0;
    }
}

void adjust_deepseek2(struct shape *shape, struct keys *keys) {
    enum { GLM_FLASH_BLOCKS = 47, GLM_FLASH_VOCABULARY = 154880 };
    const int32_t n_rotated = shape->rope.n_dims;
    struct latent_shape *latent = &shape->latent;
    latent->q_rank = keys_int_or(keys, "attention.q_lora_rank", 0, MAX_WIDTH, 0);
    latent->kv_rank = keys_int(keys, "attention.kv_lora_rank", 1, GGML_MAX_HEAD_SIZE - n_rotated);
    latent->caches_heads = !keys_has(keys, "attention.key_length_mla");
    const bool is_old = latent->caches_heads;
    latent->key_size =
        keys_int(keys, is_old ? "attention.key_length" : "attention.key_length_mla", n_rotated + 1, MAX_WIDTH);
    latent->value_size = keys_int(keys, is_old ? "attention.value_length" : "attention.value_length_mla", 1, MAX_WIDTH);

    const float gain = yarn_gain(&shape->rope, keys_float_or(keys, "rope.scaling.yarn_log_multiplier", 0));
    shape->score_scale = gain * gain / sqrtf((float)latent->key_size);
    shape->rope.attn_factor /= yarn_gain(&shape->rope, 0.1f);
    /* The first files of GLM-4.7-Flash do not name their router. */
    if (!keys_has(keys, "expert_gating_func") && shape->n_blocks == GLM_FLASH_BLOCKS) {
        shape->experts.sigmoid = keys_int_or(keys, "vocab_size", 0, INT32_MAX, 0) == GLM_FLASH_VOCABULARY;
    }
    EACH_BLOCK(shape) {
        block->mixer = MIXER_LATENT_ATTENTION;
        block->n_head_kv = is_old ? block->n_head : 1;
        block->key_size = is_old ? latent->key_size : n_rotated + latent->kv_rank;
        block->value_size = is_old ? latent->value_size : latent->kv_rank;
    }
}

void adjust_command_r(struct shape *shape, struct keys *keys) {
    const float multiplier = keys_float_or(keys, "logit_scale", 0);
    shape->logit_scale = multiplier > 0 ? multiplier : 1;
}

void adjust_minicpm(struct shape *shape, struct keys *keys) {
    shape->embedding_scale = keys_float_or(keys, "embedding_scale", 12);
    shape->residual_scale = keys_float_or(keys, "residual_scale", 1.4f / sqrtf((float)shape->n_blocks));
    if (!keys_has(keys, "logit_scale")) shape->logit_scale = (float)shape->n_embd / 256;
}

void adjust_grok(struct shape *shape, struct keys *keys) {
    shape->embedding_scale = keys_float_or(keys, "embedding_scale", 78.38367176906169f);
    shape->logit_scale = keys_float_or(keys, "logit_scale", 0.5773502691896257f);
    shape->score_scale = keys_float_or(keys, "attention.output_scale", 0.08838834764831845f);
    shape->score_cap = keys_float_or(keys, "attn_logit_softcapping", 30);
    shape->experts.beside_dense = true;
}

void adjust_gptneox(struct shape *shape, struct keys *keys) {
    shape->is_parallel = keys_bool_or(keys, "use_parallel_residual", true);
}

void adjust_falcon(struct shape *shape, struct keys *keys) {
    GGML_UNUSED(keys);
    shape->is_parallel = true;
}

/* The 13B model, known by its depth, has ALiBi. */
void adjust_baichuan(struct shape *shape, struct keys *keys) {
    GGML_UNUSED(keys);
    if (shape->n_blocks != 40) return;
    shape->max_alibi_bias = 8;
    EACH_BLOCK(shape) block->rotation = ROTATION_NONE;
}

/* The stated width counts the gate too. */
void adjust_qwen(struct shape *shape, struct keys *keys) {
    GGML_UNUSED(keys);
    EACH_BLOCK(shape) block->n_ff = GGML_CEIL_DIV(block->n_ff, 2);
}

void adjust_lfm2(struct shape *shape, struct keys *keys) {
    shape->recurrence =
        (struct recurrence_shape){keys_int(keys, "shortconv.l_cache", 2, MAX_TAPS), .n_channels = shape->n_embd};
    EACH_BLOCK(shape) block->mixer = block->n_head_kv == 0 ? MIXER_SHORT_CONV : MIXER_ATTENTION;
}

static void read_scan_sizes(struct recurrence_shape *sizes, struct keys *keys) {
    sizes->n_taps = keys_int(keys, "ssm.conv_kernel", 2, MAX_TAPS);
    sizes->n_inner = keys_int(keys, "ssm.inner_size", 1, MAX_WIDTH);
    sizes->key_size = keys_int(keys, "ssm.state_size", 1, GGML_MAX_HEAD_SIZE);
}

/* Queries and keys pass through the convolution too. */
static void read_scan_with_heads(struct recurrence_shape *sizes, struct keys *keys) {
    read_scan_sizes(sizes, keys);
    sizes->n_heads = keys_int(keys, "ssm.time_step_rank", 1, MAX_HEADS);
    sizes->n_groups = keys_int(keys, "ssm.group_count", 1, MAX_HEADS);
    sizes->n_channels = sizes->n_inner + 2 * sizes->n_groups * sizes->key_size;
}

static void recur_everywhere(struct shape *shape, enum mixer_kind mixer) {
    EACH_BLOCK(shape) *block = (struct block_shape){.mixer = mixer, .rotation = ROTATION_NONE};
}

void adjust_mamba(struct shape *shape, struct keys *keys) {
    struct recurrence_shape *sizes = &shape->recurrence;
    read_scan_sizes(sizes, keys);
    sizes->n_channels = sizes->n_inner;
    sizes->step_rank = keys_int(keys, "ssm.time_step_rank", 1, MAX_WIDTH);
    sizes->norms_selectors = keys_bool_or(keys, "ssm.dt_b_c_rms", false);
    recur_everywhere(shape, MIXER_MAMBA);
}

void adjust_mamba2(struct shape *shape, struct keys *keys) {
    read_scan_with_heads(&shape->recurrence, keys);
    recur_everywhere(shape, MIXER_MAMBA2);
}

void adjust_qwen3next(struct shape *shape, struct keys *keys) {
    const int32_t period = keys_int_or(keys, "full_attention_interval", 1, MAX_BLOCKS, 4);
    read_scan_with_heads(&shape->recurrence, keys);
    shape->gates_attention = true;
    EACH_BLOCK(shape)
    block->mixer = (block - shape->blocks + 1) % period == 0 ? MIXER_ATTENTION : MIXER_DELTA_NET;
}

void adjust_qwen35(struct shape *shape, struct keys *keys) {
    adjust_qwen3next(shape, keys);
    shape->recurrence.interleaves_heads = true;
}

/* The convolution's state holds the last input of both halves of a block. */
static void describe_rwkv(struct shape *shape, struct keys *keys, enum mixer_kind mixer) {
    const int32_t head_size = keys_int(keys, "wkv.head_size", 1, GGML_MAX_HEAD_SIZE);
    shape->recurrence = (struct recurrence_shape){.n_taps = 2,
                                                  .n_channels = 2 * (int64_t)shape->n_embd,
                                                  .n_inner = shape->n_embd,
                                                  .n_heads = GGML_CEIL_DIV(shape->n_embd, head_size),
                                                  .key_size = head_size,
                                                  .n_groups = 1};
    EACH_BLOCK(shape) *block = (struct block_shape){.mixer = mixer, .rotation = ROTATION_NONE, .n_ff = block->n_ff};
}

void adjust_rwkv6(struct shape *shape, struct keys *keys) {
    describe_rwkv(shape, keys, MIXER_RWKV6);
    shape->halving_period = keys_int_or(keys, "rescale_every_n_layers", 0, INT32_MAX, 0);
}

void adjust_rwkv7(struct shape *shape, struct keys *keys) { describe_rwkv(shape, keys, MIXER_RWKV7); }

/* Half of the buckets hold one distance each, and the others share the rest of the reach by its logarithm. */
static int32_t bucket_of(int32_t distance, int32_t n_buckets) {
    static const double NUDGE = 1e-9; /* keeps a power of two at the start of its bucket */
    const int32_t n_exact = n_buckets / 2;
    if (distance < n_exact) return distance;
    const double share = log((double)distance / n_exact) / log((double)T5_REACH / n_exact);
    return GGML_MIN(n_exact + (int32_t)(share * (n_buckets - n_exact) + NUDGE), n_buckets - 1);
}

void adjust_t5_encoder(struct shape *shape, struct keys *keys) {
    struct t5_shape *t5 = &shape->t5;
    shape->score_scale = 1;
    t5->n_encoding = keys_int(keys, "block_count", 1, shape->n_blocks);
    t5->n_buckets = keys_int(keys, "attention.relative_buckets_count", 4, 2 * T5_REACH - 1);
    const int32_t each_way = t5->n_buckets / 2;
    for (int32_t offset = -T5_REACH; offset <= T5_REACH; offset++) {
        t5->encoder_buckets[T5_REACH + offset] = (offset > 0 ? each_way : 0) + bucket_of(abs(offset), each_way);
        t5->decoder_buckets[T5_REACH + offset] = bucket_of(GGML_MAX(-offset, 0), t5->n_buckets);
    }
}

void adjust_t5(struct shape *shape, struct keys *keys) {
    struct t5_shape *t5 = &shape->t5;
    adjust_t5_encoder(shape, keys);
    t5->n_decoding = keys_int_or(keys, "decoder_block_count", 1, shape->n_blocks, t5->n_encoding);
    t5->start_token = keys_int_or(keys, "decoder_start_token_id", 0, INT32_MAX, LLAMA_TOKEN_NULL);
    t5->scales_tied_head = !keys_has(keys, "logit_scale");
}
