/* Encoders that round each weight to the nearest level of its block. */
#include <float.h>
#include <math.h>

#include "quant/blocks.h"
#include "quant/codecs.h"

/* The first weight of the greatest magnitude. NaNs are passed over. */
static float extreme_weight(const float *weights) {
    float extreme = 0;
    for (int i = 0; i < SMALL_BLOCK; i++) {
        if (fabsf(weights[i]) > fabsf(extreme)) extreme = weights[i];
    }
    return extreme;
}

/* A scale this small is stored as zero anyway, and its reciprocal could overflow. */
static float reciprocal_or_zero(float scale) { return fabsf(scale) < FLT_MIN ? 0 : 1 / scale; }

/* Rounds halves away from zero, for magnitudes up to 127; a NaN gives 0. */
static int round_level(float level) {
    const int truncated = isnan(level) ? 0 : (int)level;
    const float rest = level - (float)truncated;
    return truncated + (rest >= 0.5F) - (rest <= -0.5F);
}

void encode_q8_0(const float *restrict src, void *restrict dst, int64_t n) {
    for (struct block_q8_0 *block = dst; n >= SMALL_BLOCK; block++, src += SMALL_BLOCK, n -= SMALL_BLOCK) {
        const float scale = fabsf(extreme_weight(src)) / 127, inverse = reciprocal_or_zero(scale);
        block->scale = float_to_f16(scale);
        for (int i = 0; i < SMALL_BLOCK; i++) block->values[i] = (int8_t)round_level(src[i] * inverse);
    }
}

static int q4_0_value(float level) {
    const int value = isnan(level) ? 8 : (int)(level + 8.5F);
    return value < 15 ? value : 15;
}

/* The levels run from -8 to 7, so the scale takes the sign that puts the extreme weight on -8. */
void encode_q4_0(const float *restrict src, void *restrict dst, int64_t n) {
    for (struct block_q4_0 *block = dst; n >= SMALL_BLOCK; block++, src += SMALL_BLOCK, n -= SMALL_BLOCK) {
        const float scale = extreme_weight(src) / -8, inverse = reciprocal_or_zero(scale);
        block->scale = float_to_f16(scale);
        for (int j = 0; j < SMALL_BLOCK / 2; j++) {
            block->values[j] = (uint8_t)(q4_0_value(src[j] * inverse) | q4_0_value(src[j + 16] * inverse) << 4);
        }
    }
}
