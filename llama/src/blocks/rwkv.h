/* The two halves of an RWKV block. Both read a token, and its change: the previous token minus it. */
#pragma once

#include "blocks/blocks.h"

enum { RWKV6_BLENDS = 5, RWKV7_BLENDS = 6 };

struct low_rank {
    struct linear down, up;
};

struct time_mix {
    struct linear receptance, key, value, output;
    struct low_rank decay;
    struct norm norm;                         /* of each head, with weights for all */
    struct ggml_tensor *bonus;                /* weighs what a token reads of its own value */
    struct ggml_tensor *blends[RWKV6_BLENDS]; /* how much of the change each input takes; the first may hold all */

    /* RWKV-6 */
    struct linear gate;
    struct low_rank blend_offsets;
    struct ggml_tensor *offset_blend;

    /* RWKV-7 */
    struct low_rank small_gate, learning_rate, first_value_share;
    struct ggml_tensor *removal_weights, *replacement_weights;
};

struct time_mix_inputs {
    struct ggml_tensor *x, *change;
    struct ggml_tensor *first_values; /* RWKV-7's first block sets them for the others */
};

struct time_mix time_mix_load(struct loader *loader, const struct llama_model *model, int32_t block);
struct ggml_tensor *time_mix_apply(const struct builder *b, const struct time_mix *mix, int32_t block,
                                   struct time_mix_inputs *inputs);

struct channel_mix {
    struct ggml_tensor *key_blend, *receptance_blend;
    struct linear key, value, receptance; /* RWKV-7 has no receptance */
};

struct rwkv_block {
    struct time_mix time;
    struct channel_mix channels;
};

static inline struct ggml_tensor *blend(const struct builder *b, struct ggml_tensor *x, struct ggml_tensor *change,
                                        struct ggml_tensor *shares) {
    return emit(b, ggml_add(b->ctx, ggml_mul(b->ctx, change, shares), x));
}
