/* Ops that carry a state from token to token.
 *
 * `states` is F32 {values of a state, states} with contiguous rows, and `slots` {n} (I32) names each token's state.
 * Tokens are taken in order, and the ops write the states in place. A state starts as zeros, and may be copied as
 * bytes; the order of its values belongs to the backend. A token's result does not depend on how tokens are batched. */
#ifndef GGML_RECURRENT_H
#define GGML_RECURRENT_H

#include "macros.h"

GGML_BEGIN_DECLS

struct ggml_context;
struct ggml_tensor;

/* Convolves each channel of `x` {channels, n} over time with its row of `taps` {width, channels}, whose last value
 * meets the token itself. A state is (width - 1) * channels values. Returns {channels, n}. */
GGML_API struct ggml_tensor *ggml_state_conv(struct ggml_context *ctx, struct ggml_tensor *x, struct ggml_tensor *taps,
                                             struct ggml_tensor *states, struct ggml_tensor *slots);

/* All are F32 with contiguous rows. */
struct ggml_state_scan_inputs {
    struct ggml_tensor *q, *k;      /* {key size, key heads, n} */
    struct ggml_tensor *v;          /* {value size, heads, n}; heads are a multiple of the key heads */
    struct ggml_tensor *log_decays; /* {heads, n}; `rates` needs {heads * value size, n} */
    struct ggml_tensor *rates;      /* {heads * value size, key size}, or NULL */
    struct ggml_tensor *strengths;  /* {heads, n}, or NULL; not with `rates` */
    struct ggml_tensor *states;     /* key size * value size * heads values each */
    struct ggml_tensor *slots;

    /* RWKV's forms. All need `decays_by_row`, which excludes rates and strengths. */
    struct ggml_tensor *probes, *imprints; /* both of the shape of k, or both NULL */
    bool decays_by_row;                    /* `log_decays` is {heads * key size, n} */
    bool reads_first;                      /* the result is qS of the state before the token */
};

/* Each head keeps a matrix S of key size by value size. A token does this, and returns qS {value size, heads, n}:
 *
 *     S = S * exp(log_decay), or value by value exp(log_decay * rate)
 *     S = S + k'v, or with strengths (the delta rule) S + k'(strength * (v - kS))
 *
 * With probes p and imprints m, S also gains m'(pS), of S as it was before the token.
 * Neighbouring heads share a key head or, if `interleaved`, head h has key head h % key heads. */
GGML_API struct ggml_tensor *ggml_state_scan(struct ggml_context *ctx, struct ggml_state_scan_inputs inputs,
                                             bool interleaved);

GGML_END_DECLS

#endif
