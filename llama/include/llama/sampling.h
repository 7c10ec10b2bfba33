/* Samplers: steps that reshape a list of candidate tokens, the last of which selects one. A sampler has state, so it
 * serves one sequence and one thread at a time. Constructors return NULL after an error. */
#ifndef LLAMA_SAMPLING_H
#define LLAMA_SAMPLING_H

#include "base.h"

/* As a seed: draw a fresh one from the operating system, and again at every reset. */
#define LLAMA_DEFAULT_SEED 0xFFFFFFFF

GGML_BEGIN_DECLS

struct ggml_backend_buffer_type;
struct ggml_cgraph;
struct ggml_context;
struct ggml_tensor;

typedef struct llama_token_data {
    llama_token id;
    float logit; /* minus infinity excludes the token */
    float p;     /* meaningful only after a sampler that needs probabilities */
} llama_token_data;

typedef struct llama_token_data_array {
    llama_token_data *data; /* samplers reorder and overwrite the items in place */
    size_t size;
    int64_t selected; /* an index into `data`, not a token; -1 while nothing is selected */
    bool sorted;      /* by falling logit */
} llama_token_data_array;

typedef struct llama_logit_bias {
    llama_token token;
    float bias;
} llama_logit_bias;

/* Writing a sampler of your own */

typedef void *llama_sampler_context_t;

struct llama_sampler_data {
    struct ggml_tensor *logits;
    struct ggml_tensor *probs;
    struct ggml_tensor *sampled;
    struct ggml_tensor *candidates;
};

/* Only `apply` is required, and `clone` if a sampler with a context is to be cloned. Sampling always runs on the host,
 * so the backend_* members are never called. */
struct llama_sampler_i {
    const char *(*name)(const struct llama_sampler *smpl);
    void (*accept)(struct llama_sampler *smpl, llama_token token);
    void (*apply)(struct llama_sampler *smpl, llama_token_data_array *cur_p);
    void (*reset)(struct llama_sampler *smpl);
    struct llama_sampler *(*clone)(const struct llama_sampler *smpl);
    void (*free)(struct llama_sampler *smpl); /* releases `ctx`, not the sampler itself */
    bool (*backend_init)(struct llama_sampler *smpl, struct ggml_backend_buffer_type *buft);
    void (*backend_accept)(struct llama_sampler *smpl, struct ggml_context *ctx, struct ggml_cgraph *gf,
                           struct ggml_tensor *selected_token);
    void (*backend_apply)(struct llama_sampler *smpl, struct ggml_context *ctx, struct ggml_cgraph *gf,
                          struct llama_sampler_data *data);
    void (*backend_set_input)(struct llama_sampler *smpl);
};

struct llama_sampler {
    struct llama_sampler_i *iface;
    llama_sampler_context_t ctx;
};

/* `iface` must outlive the sampler. */
LLAMA_API struct llama_sampler *llama_sampler_init(struct llama_sampler_i *iface, llama_sampler_context_t ctx);

/* Using any sampler */

LLAMA_API const char *llama_sampler_name(const struct llama_sampler *smpl);

/* A sampler that fails leaves no candidates. */
LLAMA_API void llama_sampler_apply(struct llama_sampler *smpl, llama_token_data_array *cur_p);

/* Reports the token that the sequence continues with. If that fails, so does every draw until the next reset. */
LLAMA_API void llama_sampler_accept(struct llama_sampler *smpl, llama_token token);
LLAMA_API void llama_sampler_reset(struct llama_sampler *smpl);

/* The copy continues exactly as the original would, and may be used on another thread. */
LLAMA_API struct llama_sampler *llama_sampler_clone(const struct llama_sampler *smpl);
LLAMA_API void llama_sampler_free(struct llama_sampler *smpl);

/* The seed in use (for a chain, that of its last member with one), or LLAMA_DEFAULT_SEED if there is none. */
LLAMA_API uint32_t llama_sampler_get_seed(const struct llama_sampler *smpl);

/* Selects a token from output `idx` of the last decode, and accepts it. Returns LLAMA_TOKEN_NULL after an error. */
LLAMA_API llama_token llama_sampler_sample(struct llama_sampler *smpl, struct llama_context *ctx, int32_t idx);

/* Chains: samplers that run in order */

typedef struct llama_sampler_chain_params {
    bool no_perf; /* do not time the chain */
} llama_sampler_chain_params;

LLAMA_API struct llama_sampler_chain_params llama_sampler_chain_default_params(void);
LLAMA_API struct llama_sampler *llama_sampler_chain_init(struct llama_sampler_chain_params params);

/* The chain takes ownership. Adding NULL, the result of a failed constructor, makes every later draw fail. */
LLAMA_API void llama_sampler_chain_add(struct llama_sampler *chain, struct llama_sampler *smpl);

/* Member `i`, the chain itself for -1, or NULL if `chain` is no chain or has no such member. */
LLAMA_API struct llama_sampler *llama_sampler_chain_get(struct llama_sampler *chain, int32_t i);
LLAMA_API int llama_sampler_chain_n(const struct llama_sampler *chain);

/* Hands member `i` back to the caller. */
LLAMA_API struct llama_sampler *llama_sampler_chain_remove(struct llama_sampler *chain, int32_t i);

/* Runs the chain on a row of logits, without accepting the result. Unlike llama_sampler_apply, it lists only the tokens
 * that survive the first cut. Returns the final candidates, one of them selected, or NULL after an error. They belong
 * to the chain and last until its next draw. */
LLAMA_API const llama_token_data_array *llama_sampler_chain_draw(struct llama_sampler *chain, const float *logits,
                                                                 int32_t n_vocab);

struct llama_perf_sampler_data {
    double t_sample_ms;
    int32_t n_sample;
};

LLAMA_API struct llama_perf_sampler_data llama_perf_sampler(const struct llama_sampler *chain);
LLAMA_API void llama_perf_sampler_print(const struct llama_sampler *chain);
LLAMA_API void llama_perf_sampler_reset(struct llama_sampler *chain);

/* Samplers that select a token, and so end a chain */

LLAMA_API struct llama_sampler *llama_sampler_init_greedy(void);

/* Draws from the softmax of the logits. */
LLAMA_API struct llama_sampler *llama_sampler_init_dist(uint32_t seed);

/* Steer the mean surprise towards `tau` bits at the rate `eta`. Version 1 fits a Zipf law to the `m` best tokens. */
LLAMA_API struct llama_sampler *llama_sampler_init_mirostat(int32_t n_vocab, uint32_t seed, float tau, float eta,
                                                            int32_t m);
LLAMA_API struct llama_sampler *llama_sampler_init_mirostat_v2(uint32_t seed, float tau, float eta);

/* Favours tokens whose probability is near `target`, correcting by an average of past choices that fades by `decay`.
 * With a negative target it draws as llama_sampler_init_dist does. */
LLAMA_API struct llama_sampler *llama_sampler_init_adaptive_p(float target, float decay, uint32_t seed);

/* Samplers that drop candidates, though never below `min_keep` */

/* Keeps the `k` best; all if k <= 0. */
LLAMA_API struct llama_sampler *llama_sampler_init_top_k(int32_t k);

/* Keeps the fewest best tokens whose probabilities reach `p`. */
LLAMA_API struct llama_sampler *llama_sampler_init_top_p(float p, size_t min_keep);

/* Keeps tokens at least `p` times as probable as the best. */
LLAMA_API struct llama_sampler *llama_sampler_init_min_p(float p, size_t min_keep);

/* Keeps the tokens whose surprise is nearest the entropy, until their probabilities pass `p`. */
LLAMA_API struct llama_sampler *llama_sampler_init_typical(float p, size_t min_keep);

/* Keeps logits within `n` standard deviations of the best; all if n <= 0. */
LLAMA_API struct llama_sampler *llama_sampler_init_top_n_sigma(float n);

/* With probability `p`, drops all but the least probable of the tokens whose probability reaches `t`. */
LLAMA_API struct llama_sampler *llama_sampler_init_xtc(float p, float t, size_t min_keep, uint32_t seed);

/* For filling in code, after top-k and top-p: merges tokens that start alike, and ends the text when in doubt. */
LLAMA_API struct llama_sampler *llama_sampler_init_infill(const struct llama_vocab *vocab);

/* Samplers that change logits */

/* Divides logits by `t`. At zero or below, excludes all tokens but the best. */
LLAMA_API struct llama_sampler *llama_sampler_init_temp(float t);

/* A temperature from t - delta to t + delta, by the candidates' relative entropy raised to `exponent`. */
LLAMA_API struct llama_sampler *llama_sampler_init_temp_ext(float t, float delta, float exponent);

LLAMA_API struct llama_sampler *llama_sampler_init_logit_bias(int32_t n_vocab, int32_t n_logit_bias,
                                                              const llama_logit_bias *logit_bias);

/* Penalises tokens among the last `penalty_last_n` accepted (-1: all). The neutral values are 1, 0 and 0. */
LLAMA_API struct llama_sampler *llama_sampler_init_penalties(int32_t penalty_last_n, float penalty_repeat,
                                                             float penalty_freq, float penalty_present);

/* Lowers a token that would extend a repetition of n >= allowed_length tokens by multiplier * base^(n -
 * allowed_length). It looks back `dry_penalty_last_n` tokens (-1: `n_ctx_train`). No repetition spans a breaker. */
LLAMA_API struct llama_sampler *llama_sampler_init_dry(const struct llama_vocab *vocab, int32_t n_ctx_train,
                                                       float dry_multiplier, float dry_base, int32_t dry_allowed_length,
                                                       int32_t dry_penalty_last_n, const char **seq_breakers,
                                                       size_t num_breakers);

/* Grammars */

/* Excludes tokens that would leave the language of the GBNF rule `grammar_root`, and end-of-generation tokens until
 * the text is complete. An empty grammar excludes nothing. `vocab` must outlive the sampler. */
LLAMA_API struct llama_sampler *llama_sampler_init_grammar(const struct llama_vocab *vocab, const char *grammar_str,
                                                           const char *grammar_root);

/* A grammar that sleeps until a trigger token is accepted or a regular expression is found in the output. It then
 * applies from that token, or from the first group of the match (the whole match if there is none). */
LLAMA_API struct llama_sampler *llama_sampler_init_grammar_lazy_patterns(
    const struct llama_vocab *vocab, const char *grammar_str, const char *grammar_root, const char **trigger_patterns,
    size_t num_trigger_patterns, const llama_token *trigger_tokens, size_t num_trigger_tokens);

GGML_DEPRECATED(LLAMA_API struct llama_sampler *llama_sampler_init_grammar_lazy(
                    const struct llama_vocab *vocab, const char *grammar_str, const char *grammar_root,
                    const char **trigger_words, size_t num_trigger_words, const llama_token *trigger_tokens,
                    size_t num_trigger_tokens),
                "use llama_sampler_init_grammar_lazy_patterns");

GGML_END_DECLS

#endif
