/* What the encoder needs to know of a quantized type: the values that a block can take, and how to store a choice.
 *
 * A block is divided into groups, and weight = group's scale * level + group's offset. */
#pragma once

#include "ggml/types.h"
#include "quant/blocks.h"

enum { MAX_GROUPS = 16 };

enum level_kind {
    LEVELS_EVEN,  /* the integers from `lowest` to `highest`; a code counts from the lowest */
    LEVELS_TABLE, /* 16 ascending `levels`; a code is a place among them */
    LEVELS_GRID,  /* several weights share an entry of a grid; a code is the entry's number, perhaps with CODE_NEGATIVE
                   */
};

/* Negates a weight, or for a grid with a shift, makes that -1/8. */
enum { CODE_NEGATIVE = 0x8000 };

enum scale_kind {
    SCALE_HALF,       /* the only group has 16-bit floats as its scale and offset */
    SCALE_MULTIPLE,   /* the block's scale times the group's code; the offset is -min_scale times a second code */
    SCALE_ODD,        /* the block's scale times `scale_factor` * (2 * code + 1) */
    SCALE_POWER_OF_2, /* mxfp4_scale(code) */
    SCALE_FLOAT8,     /* nvfp4_scale(code) */
};

enum offset_kind { OFFSET_NONE, OFFSET_ANY, OFFSET_NEGATIVE };

struct grid {
    const uint32_t *entries;
    int n_entries, width; /* an entry covers 4 or 8 weights */
    int n_levels;
    bool even_signs; /* each eight weights have an even number of negative signs */
    int shift_span;  /* unless zero, there are no signs, and this many weights share a shift of 1/8 either way */
};

/* Scales to try for a group. Each puts its extreme weight at 1 + i * step times the last level, for i from -below to
 * above. With an offset, the smallest and the largest weight move in that way, and `step` is a part of the range. */
struct reach {
    float step;
    int below, above;
};

/* One block, as numbers that are not yet packed. */
struct block_codes {
    uint16_t scale, min_scale; /* 16-bit floats */
    int group_scales[MAX_GROUPS], group_mins[MAX_GROUPS];
    uint16_t weights[SUPER_BLOCK];
};

/* The block starts as zeros. */
typedef void block_packer(const struct block_codes *restrict codes, void *restrict stored);

struct scheme {
    int group_size;
    enum level_kind level_kind;
    float lowest, highest;
    const int8_t *levels;
    struct grid grid;

    enum scale_kind scale_kind;
    int lowest_code, highest_code; /* of a group's scale, and of its min */
    float scale_factor;
    enum offset_kind offset_kind;

    struct reach reach;
    int code_radius;   /* how many codes to try on each side of the one nearest to a group's best scale */
    bool shrinks_much; /* large weights need extra care even with importances */
    block_packer *pack;
};

/* NULL for a type that is not stored as blocks, or that model files do not use. */
const struct scheme *scheme_for(enum ggml_type type);

block_packer pack_q4_0, pack_q4_1, pack_q5_0, pack_q5_1, pack_q8_0;
block_packer pack_q2_k, pack_q3_k, pack_q4_k, pack_q5_k, pack_q6_k;
block_packer pack_iq4_nl, pack_iq4_xs, pack_mxfp4, pack_nvfp4;
block_packer pack_iq1_s, pack_iq1_m, pack_iq2_xxs, pack_iq2_xs, pack_iq2_s, pack_iq3_xxs, pack_iq3_s;
block_packer pack_tq1_0, pack_tq2_0, pack_q1_0;
