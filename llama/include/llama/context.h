/* Contexts: a model's memory, threads and outputs for a set of sequences. One thread at a time may use a context. */
#ifndef LLAMA_CONTEXT_H
#define LLAMA_CONTEXT_H

#include "base.h"
#include "batch.h"

GGML_BEGIN_DECLS

enum llama_context_type {
    LLAMA_CONTEXT_TYPE_DEFAULT = 0,
    LLAMA_CONTEXT_TYPE_MTP = 1,
};

enum llama_rope_scaling_type {
    LLAMA_ROPE_SCALING_TYPE_UNSPECIFIED = -1,
    LLAMA_ROPE_SCALING_TYPE_NONE = 0,
    LLAMA_ROPE_SCALING_TYPE_LINEAR = 1,
    LLAMA_ROPE_SCALING_TYPE_YARN = 2,
    LLAMA_ROPE_SCALING_TYPE_LONGROPE = 3,
    LLAMA_ROPE_SCALING_TYPE_MAX_VALUE = LLAMA_ROPE_SCALING_TYPE_LONGROPE,
};

enum llama_pooling_type {
    LLAMA_POOLING_TYPE_UNSPECIFIED = -1,
    LLAMA_POOLING_TYPE_NONE = 0,
    LLAMA_POOLING_TYPE_MEAN = 1,
    LLAMA_POOLING_TYPE_CLS = 2,
    LLAMA_POOLING_TYPE_LAST = 3,
    LLAMA_POOLING_TYPE_RANK = 4,
};

enum llama_attention_type {
    LLAMA_ATTENTION_TYPE_UNSPECIFIED = -1,
    LLAMA_ATTENTION_TYPE_CAUSAL = 0,
    LLAMA_ATTENTION_TYPE_NON_CAUSAL = 1,
};

enum llama_flash_attn_type {
    LLAMA_FLASH_ATTN_TYPE_AUTO = -1,
    LLAMA_FLASH_ATTN_TYPE_DISABLED = 0,
    LLAMA_FLASH_ATTN_TYPE_ENABLED = 1,
};

/* "auto", "disabled" or "enabled"; NULL for a value outside the enum. */
LLAMA_API const char *llama_flash_attn_type_name(enum llama_flash_attn_type flash_attn_type);

struct llama_sampler_seq_config {
    llama_seq_id seq_id;
    struct llama_sampler *sampler;
};

struct llama_context_params {
    uint32_t n_ctx;    /* tokens in all sequences together, rounded up to pages; 0 is the model's own length, or as much
                        * of it as llama_model_load_for_context found room for */
    uint32_t n_batch;  /* the most tokens in one llama_decode */
    uint32_t n_ubatch; /* the most tokens computed at once; changes speed and memory, never a result */
    uint32_t n_seq_max;      /* sequence ids run from 0 to n_seq_max - 1 */
    uint32_t n_rs_seq;       /* has no effect */
    int32_t n_threads;       /* for single tokens; 0 or less means ggml_cpu_default_threads() */
    int32_t n_threads_batch; /* for several tokens; likewise */

    enum llama_context_type ctx_type; /* only the default is supported */
    enum llama_rope_scaling_type rope_scaling_type;
    enum llama_pooling_type pooling_type;       /* for embeddings; unspecified takes the model's */
    enum llama_attention_type attention_type;   /* see llama_set_causal_attn */
    enum llama_flash_attn_type flash_attn_type; /* has no effect: attention is always fused */

    float rope_freq_base;   /* 0 keeps the model's */
    float rope_freq_scale;  /* 0 keeps the model's */
    float yarn_ext_factor;  /* negative keeps the model's */
    float yarn_attn_factor; /* negative keeps the model's */
    float yarn_beta_fast;   /* negative keeps the model's */
    float yarn_beta_slow;   /* negative keeps the model's */
    uint32_t yarn_orig_ctx; /* 0 keeps the model's */
    float defrag_thold;     /* has no effect: pages do not fragment */

    ggml_backend_sched_eval_callback cb_eval; /* observes the nodes of each graph */
    void *cb_eval_user_data;

    enum ggml_type type_k; /* F16, F32, Q8_0 or Q4_0 */
    enum ggml_type type_v;

    ggml_abort_callback abort_callback; /* see llama_set_abort_callback */
    void *abort_callback_data;

    bool embeddings;  /* see llama_set_embeddings */
    bool offload_kqv; /* keeps a layer's cache, and so its attention, on the layer's device */
    bool no_perf;     /* leaves the times of llama_perf_context at zero */
    bool op_offload;  /* lets a device borrow the CPU's weights for a large batch */
    bool swa_full;    /* layers with a window hold whole sequences; false bounds their memory, as memory.h describes */
    bool kv_unified;  /* has no effect: sequences always draw on one pool */

    struct llama_sampler_seq_config *samplers; /* not supported */
    size_t n_samplers;
};

LLAMA_API struct llama_context_params llama_context_default_params(void);

/* The model must outlive the context. Returns NULL for a parameter that is invalid or not supported. */
LLAMA_API struct llama_context *llama_init_from_model(struct llama_model *model, struct llama_context_params params);
LLAMA_API void llama_free(struct llama_context *ctx);

/* The values in effect, which may differ from those asked for. One sequence may fill the whole context. */
LLAMA_API const struct llama_model *llama_get_model(const struct llama_context *ctx);
LLAMA_API uint32_t llama_n_ctx(const struct llama_context *ctx);
LLAMA_API uint32_t llama_n_ctx_seq(const struct llama_context *ctx);
LLAMA_API uint32_t llama_n_batch(const struct llama_context *ctx);
LLAMA_API uint32_t llama_n_ubatch(const struct llama_context *ctx);
LLAMA_API uint32_t llama_n_seq_max(const struct llama_context *ctx);
/* 0: recurrent states are kept as checkpoints, whatever `n_rs_seq` asks for. */
LLAMA_API uint32_t llama_n_rs_seq(const struct llama_context *ctx);
LLAMA_API enum llama_pooling_type llama_pooling_type(const struct llama_context *ctx);

/* Threads */

LLAMA_API void llama_set_n_threads(struct llama_context *ctx, int32_t n_threads, int32_t n_threads_batch);
LLAMA_API int32_t llama_n_threads(struct llama_context *ctx);
LLAMA_API int32_t llama_n_threads_batch(struct llama_context *ctx);

/* Computes on the caller's pools until they are detached. A NULL `threadpool_batch` means `threadpool`. */
LLAMA_API void llama_attach_threadpool(struct llama_context *ctx, ggml_threadpool_t threadpool,
                                       ggml_threadpool_t threadpool_batch);
LLAMA_API void llama_detach_threadpool(struct llama_context *ctx);

/* Decoding */

/* Evaluates a batch and adds its tokens to the memory. Unless it returns 0, ggml_last_error() says why:
 *    1  the memory has no room; it holds what it held before
 *    2  the abort callback stopped it; on the CPU alone finished micro-batches stay, as
 *       llama_memory_seq_pos_max shows
 *   -1  the batch is invalid; nothing changed
 *   -2  an allocation failed; finished micro-batches stay
 *   -3  the computation, or an earlier edit of the memory, failed; finished micro-batches stay */
LLAMA_API int32_t llama_decode(struct llama_context *ctx, struct llama_batch batch);

/* For an encoder-decoder, replaces the source of each sequence in the batch, and gives its embeddings. The sequence's
 * decoding attends to that source, which llama_memory_seq_cp copies and nothing else removes or saves. For other models
 * this is llama_decode: an encoder forgets each batch, and gives embeddings whatever the context asks for. */
LLAMA_API int32_t llama_encode(struct llama_context *ctx, struct llama_batch batch);

/* llama_decode calls `abort_callback` often, on its own thread, and stops when that returns true. */
LLAMA_API void llama_set_abort_callback(struct llama_context *ctx, ggml_abort_callback abort_callback,
                                        void *abort_callback_data);

/* While on, llama_decode gives every token's final hidden state instead of logits or, with pooling, one embedding for
 * each sequence in the batch. */
LLAMA_API void llama_set_embeddings(struct llama_context *ctx, bool embeddings);

/* While off, a token also sees the later tokens of its sequence in the batch, which are then computed at once even if
 * they exceed n_ubatch. An encoder is never causal, and a recurrent model always. */
LLAMA_API void llama_set_causal_attn(struct llama_context *ctx, bool causal_attn);
LLAMA_API bool llama_get_causal_attn(const struct llama_context *ctx);

/* How many times the latest micro-batch began on a device or the CPU. With every layer on one device that is 2, because
 * the CPU looks up the tokens; more means that ops fell back to the CPU. */
LLAMA_API int32_t llama_n_splits(const struct llama_context *ctx);

/* These have no effect: llama_decode returns when it is done, and no graph needs warming up. */
LLAMA_API void llama_synchronize(struct llama_context *ctx);
LLAMA_API void llama_set_warmup(struct llama_context *ctx, bool warmup);

/* Outputs of the latest llama_decode, if it succeeded: a row for each token that asked, in the batch's order. They
 * belong to the context and last until the next llama_decode. `i` is a token's index in the batch or, if negative,
 * counts back from the last row. Where there is no such output, these return NULL. */
LLAMA_API float *llama_get_logits(struct llama_context *ctx);
LLAMA_API float *llama_get_logits_ith(struct llama_context *ctx, int32_t i);
LLAMA_API float *llama_get_embeddings(struct llama_context *ctx);
LLAMA_API float *llama_get_embeddings_ith(struct llama_context *ctx, int32_t i);

/* A sequence's pooled embedding or, with rank pooling, its llama_model_n_cls_out scores. */
LLAMA_API float *llama_get_embeddings_seq(struct llama_context *ctx, llama_seq_id seq_id);

/* Counters. A batch of one token counts as generation, and a larger one as prompt. */

struct llama_perf_context_data {
    double t_start_ms;  /* the llama_time_us clock when counting began */
    double t_load_ms;   /* spent loading the model */
    double t_p_eval_ms; /* spent on prompts */
    double t_eval_ms;   /* spent on generation */
    int32_t n_p_eval;   /* prompt tokens */
    int32_t n_eval;     /* generated tokens */
    int32_t n_reused;   /* micro-batches that replayed a planned graph */
};

LLAMA_API struct llama_perf_context_data llama_perf_context(const struct llama_context *ctx);
LLAMA_API void llama_perf_context_print(const struct llama_context *ctx); /* to the log */
LLAMA_API void llama_perf_context_reset(struct llama_context *ctx);

GGML_END_DECLS

#endif
