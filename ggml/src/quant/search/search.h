/* The lanes of a vector are the same place in different rows. So no sum crosses lanes, and the blocks that come out
 * depend neither on the instruction set nor on which rows are encoded together. */
#pragma once

#include "cpu/kernels/vector.h"
#include "quant/encoder.h"
#include "quant/schemes.h"

enum { MAX_GRID_ENTRIES = 2048 };

/* A scheme, with the tables that rounding looks things up in. */
struct rounder {
    const struct scheme *scheme;
    float stretch;                             /* levels are looked up as bytes: (level - lowest) * stretch */
    uint8_t level_bytes[16], thresholds[16];   /* a byte rounds to the last level whose threshold it reaches */
    uint8_t half_entries[MAX_GRID_ENTRIES][2]; /* the levels of each half of a grid entry, as a number's digits */
};

/* Weights, and what a squared error in each of them costs. */
struct group {
    const vfloat *values, *costs;
    int size;
};

/* From levels to weights. */
struct line {
    vfloat scale, offset;
};

/* A block being encoded. Scales hold values that their stored form can. */
struct block_search {
    const struct rounder *rounder;
    int size, n_groups;
    vfloat values[SUPER_BLOCK], costs[SUPER_BLOCK];
    vfloat scale, min_scale;
    vfloat group_scales[MAX_GROUPS], group_mins[MAX_GROUPS]; /* codes */
    vfloat levels[SUPER_BLOCK];
    vuint codes[SUPER_BLOCK];
};

/* rounding.c */
void FOR_ISA(rounder_init)(struct rounder *rounder, const struct scheme *scheme);
void FOR_ISA(round_group)(const struct rounder *rounder, struct group group, const struct line *line, vfloat *levels,
                          vuint *codes);

/* grids.c */
void FOR_ISA(index_grid)(struct rounder *rounder);
void FOR_ISA(round_to_grid)(const struct rounder *rounder, struct group group, const struct line *line, vfloat *levels,
                            vuint *codes);

/* fitting.c: the best line for a group, were any line possible. */
struct line FOR_ISA(fit_group)(const struct rounder *rounder, struct group group);

/* scales.c: from such lines to those that a block can store. */
void FOR_ISA(choose_block_scales)(struct block_search *block, const struct line *ideals);
void FOR_ISA(choose_group_codes)(struct block_search *block, int group, const struct line *ideal);
void FOR_ISA(refit_block_scales)(struct block_search *block);
struct line FOR_ISA(stored_line)(const struct block_search *block, int group);

INLINE struct group group_of(const struct block_search *block, int group) {
    const int size = block->rounder->scheme->group_size;
    return (struct group){block->values + group * size, block->costs + group * size, size};
}

INLINE vfloat absolute(vfloat x) { return (vfloat)((vuint)x & F32_MAGNITUDE); }
INLINE vfloat smaller(vfloat a, vfloat b) { return -max_float(-a, -b); }
INLINE vfloat clamped(vfloat x, float low, float high) { return smaller(max_float(x, splat(low)), splat(high)); }
INLINE vint truncated(vfloat x) { return __builtin_convertvector(x, vint); }

/* Floats this large have no fraction, so adding it rounds. */
#define ROUNDING_BIAS 0x1.8p23F
INLINE vfloat nearest_in(vfloat x, float low, float high) {
    return clamped(x, low, high) + ROUNDING_BIAS - ROUNDING_BIAS;
}

/* Zero where the divisor is as good as zero. */
INLINE vfloat quotient(vfloat dividend, vfloat divisor) {
    const vint usable = absolute(divisor) > 1e-25F;
    return choose(usable, dividend, splat(0)) / choose(usable, divisor, splat(1));
}
