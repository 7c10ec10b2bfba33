#include "support/random_blocks.h"

#include <math.h>
#include <string.h>

#include "../../ggml/src/quant/blocks.h"

/* Where a block's 16-bit floats lie, and the largest number that each multiplies. */
static const struct {
    size_t offset;
    float multiplier;
} half_fields[GGML_TYPE_COUNT][2] = {
#define FIELD(name, field, multiplier)                                                                                 \
    { offsetof(struct block_##name, field), multiplier }
    [GGML_TYPE_Q4_0] = {FIELD(q4_0, scale, 8)},
    [GGML_TYPE_Q4_1] = {FIELD(q4_1, scale, 15), FIELD(q4_1, offset, 1)},
    [GGML_TYPE_Q5_0] = {FIELD(q5_0, scale, 16)},
    [GGML_TYPE_Q5_1] = {FIELD(q5_1, scale, 31), FIELD(q5_1, offset, 1)},
    [GGML_TYPE_Q8_0] = {FIELD(q8_0, scale, 128)},
    [GGML_TYPE_Q2_K] = {FIELD(q2_k, scale, 15 * 3), FIELD(q2_k, min_scale, 15)},
    [GGML_TYPE_Q3_K] = {FIELD(q3_k, scale, 32 * 4)},
    [GGML_TYPE_Q4_K] = {FIELD(q4_k, scale, 63 * 15), FIELD(q4_k, min_scale, 63)},
    [GGML_TYPE_Q5_K] = {FIELD(q5_k, scale, 63 * 31), FIELD(q5_k, min_scale, 63)},
    [GGML_TYPE_Q6_K] = {FIELD(q6_k, scale, 128 * 32)},
    [GGML_TYPE_IQ4_NL] = {FIELD(iq4_nl, scale, 127)},
    [GGML_TYPE_IQ4_XS] = {FIELD(iq4_xs, scale, 32 * 127)},
    [GGML_TYPE_IQ3_S] = {FIELD(iq3_s, scale, 31 * 15)},
    [GGML_TYPE_IQ3_XXS] = {FIELD(iq3_xxs, scale, 31 * 62 / 4.0F)},
    [GGML_TYPE_IQ2_S] = {FIELD(iq2_s, scale, 31 * 43 / 8.0F)},
    [GGML_TYPE_IQ2_XS] = {FIELD(iq2_xs, scale, 31 * 43 / 8.0F)},
    [GGML_TYPE_IQ2_XXS] = {FIELD(iq2_xxs, scale, 31 * 43 / 8.0F)},
    [GGML_TYPE_IQ1_S] = {FIELD(iq1_s, scale, 15 * 1.125F)},
    [GGML_TYPE_TQ1_0] = {FIELD(tq1_0, scale, 1)},
    [GGML_TYPE_TQ2_0] = {FIELD(tq2_0, scale, 2)},
    [GGML_TYPE_Q1_0] = {FIELD(q1_0, scale, 1)},
#undef FIELD
};

static uint16_t random_scale(struct test_rng *rng, float multiplier) {
    const float uniform = test_random_float(rng);
    return float_to_f16((uniform * 0.7F + copysignf(0.25F, uniform)) / multiplier);
}

static void set_scales(struct test_rng *rng, enum ggml_type type, void *block) {
    for (int i = 0; i < 2 && half_fields[type][i].multiplier > 0; i++) {
        const uint16_t scale = random_scale(rng, half_fields[type][i].multiplier);
        memcpy((char *)block + half_fields[type][i].offset, &scale, sizeof scale);
    }
    if (type == GGML_TYPE_MXFP4) {
        ((struct block_mxfp4 *)block)->exponent = (uint8_t)(123 + test_random_below(rng, 3));
    } else if (type == GGML_TYPE_NVFP4) {
        uint8_t *groups = ((struct block_nvfp4 *)block)->groups;
        for (int g = 0; g < 4; g++) groups[g] = (uint8_t)test_random_below(rng, 0x2b);
    } else if (type == GGML_TYPE_IQ1_M) {
        uint16_t *groups = ((struct block_iq1_m *)block)->groups;
        const uint16_t scale = random_scale(rng, 15 * 1.125F);
        for (int k = 0; k < 4; k++) groups[k] = (uint16_t)((groups[k] & 0xfff) | (scale >> 4 * k) << 12);
    }
}

void test_random_blocks(struct test_rng *rng, enum ggml_type type, void *dst, int64_t n_values) {
    const struct ggml_type_traits *traits = ggml_get_type_traits(type);
    if (!traits->to_float || n_values % traits->blck_size != 0) test_fail("no random %s row", traits->type_name);
    for (uint8_t *block = dst; n_values > 0; block += traits->type_size, n_values -= traits->blck_size) {
        if (traits->is_quantized) {
            for (size_t i = 0; i < traits->type_size; i++) block[i] = (uint8_t)test_random_below(rng, 256);
            set_scales(rng, type, block);
        } else {
            const float value = test_random_float(rng);
            traits->from_float_ref(&value, block, 1);
        }
    }
}
