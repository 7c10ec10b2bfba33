/* A model's sizes and constants, as its metadata states them. Zero turns a feature off. */
#pragma once

#include "llama.h"

struct arch;

struct rope_shape {
    enum llama_rope_scaling_type scaling;
    int32_t n_dims;
    int32_t n_ctx_original;
    float freq_base, freq_scale, attn_factor;
    float beta_fast, beta_slow;
    bool unrounded_ramp; /* YaRN's ramp may start and end between two pairs */
};

struct experts_shape {
    int32_t count, n_used;
    int32_t n_ff; /* 0 if experts are as wide as their block states */
    int32_t n_ff_shared;
    int32_t n_groups, n_groups_used; /* at least 1 */
    float scale;                     /* of their weights */
    bool sigmoid, renormalised;
    bool beside_dense; /* an ordinary layer may join them; the sum is divided by the root of 2 */
};

/* The sizes of a head before compression. */
struct latent_shape {
    int32_t q_rank, kv_rank, key_size, value_size;
    bool caches_heads; /* older files have only the matrix that expands keys and values */
};

/* Queries are multiplied by 1 + slope * ln(1 + floor((position + offset) / period)). */
struct temperature {
    float slope;
    int32_t period, offset;
};

/* A convolution over `n_channels`, and then a scan whose values are `n_inner` of those. */
struct recurrence_shape {
    int32_t n_taps;
    int64_t n_channels;
    int32_t n_inner, n_heads;
    int32_t key_size, n_groups; /* of heads that share a key */
    int32_t step_rank;
    bool interleaves_heads, norms_selectors;
};

static inline int64_t convolution_state_size(const struct recurrence_shape *sizes) {
    return (sizes->n_taps - 1) * sizes->n_channels;
}

static inline int64_t scan_state_size(const struct recurrence_shape *sizes) {
    return (int64_t)sizes->n_inner * sizes->key_size;
}

/* A score's bias depends on the bucket of the key's offset from the query, which stops changing at this distance. */
enum { T5_REACH = 128, T5_OFFSETS = 2 * T5_REACH + 1 };

struct t5_shape {
    int32_t n_encoding, n_decoding; /* blocks */
    int32_t n_buckets;
    int32_t encoder_buckets[T5_OFFSETS], decoder_buckets[T5_OFFSETS];
    llama_token start_token;
    bool scales_tied_head; /* by the inverse root of the width */
};

enum mixer_kind {
    MIXER_ATTENTION,
    MIXER_LATENT_ATTENTION,
    MIXER_SHORT_CONV,
    MIXER_DELTA_NET,
    MIXER_MAMBA,
    MIXER_MAMBA2,
    MIXER_RWKV6, /* these two only in their own network */
    MIXER_RWKV7
};

static inline bool is_recurrent(enum mixer_kind mixer) { return mixer >= MIXER_SHORT_CONV; }

enum rotation { ROTATION_MAIN, ROTATION_LOCAL, ROTATION_NONE };

struct block_shape {
    enum mixer_kind mixer;
    int32_t n_head, n_head_kv;
    int32_t key_size, value_size; /* of a head, as it is cached */
    int32_t window, chunk;
    enum rotation rotation;
    bool is_tempered;
    int32_t cache_owner; /* the block whose keys and values it reads: itself, an earlier one, or -1 */
    bool caches_window;  /* it owns a cache, and every block that reads it has a window or chunks */
    int64_t state_size;
    int32_t n_ff;
    bool has_experts;
};

struct shape {
    int32_t n_vocab, n_ctx_train, n_embd;
    int32_t n_embd_per_block; /* of a token's further input to each block */
    float norm_epsilon;
    float embedding_scale, residual_scale, logit_scale; /* factors, so 1 turns them off */
    float logit_cap;
    int32_t halving_period; /* the residual stream is halved after every so many blocks */
    bool is_parallel;       /* the feed-forward layer reads the block's input */
    bool exact_gelu, relu_pooler;
    enum llama_pooling_type pooling;

    bool is_causal;
    float score_scale; /* 0 for the inverse root of the key size */
    float score_cap, max_alibi_bias, qkv_limit;
    bool unweighted_qk_norm; /* in blocks that rotate */
    bool normalises_values;  /* which may then be the keys' projection */
    bool gates_attention;    /* a gate follows each head of the queries */
    struct temperature temperature;
    struct rope_shape rope, local_rope;
    struct latent_shape latent;
    struct recurrence_shape recurrence;
    struct experts_shape experts;
    struct t5_shape t5;

    int32_t n_blocks;
    int32_t n_prediction_blocks; /* follow the others in the file, and are not loaded */
    int32_t n_caches;
    int64_t state_size;         /* values, of all recurrent blocks */
    struct block_shape *blocks; /* release with free() */
};

/* Fills in everything but n_vocab. */
bool shape_read(struct shape *shape, const struct arch *arch, const struct gguf_context *gguf);
