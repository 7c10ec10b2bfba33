#include "quant/schemes.h"

#include "quant/codebooks.h"

static const int8_t fp4_ascending[16] = {-12, -8, -6, -4, -3, -2, -1, 0, 0, 1, 2, 3, 4, 6, 8, 12};
static const int8_t sign_levels[16] = {-1, -1, -1, -1, -1, -1, -1, -1, 1, 1, 1, 1, 1, 1, 1, 1};

#define EVEN(low, high) .level_kind = LEVELS_EVEN, .lowest = (low), .highest = (high)
#define TABLE(table, low, high) .level_kind = LEVELS_TABLE, .levels = (table), .lowest = (low), .highest = (high)
#define GRID(table, top, entries, ...)                                                                                 \
    .level_kind = LEVELS_GRID, .levels = (table), .lowest = -(top), .highest = (top),                                  \
    .grid = {entries, GGML_COUNTOF(entries), __VA_ARGS__}
#define CODES(kind, low, high, radius)                                                                                 \
    .scale_kind = (kind), .lowest_code = (low), .highest_code = (high), .code_radius = (radius)
#define MULTIPLES(low, high, radius) CODES(SCALE_MULTIPLE, low, high, radius), .scale_factor = 1
#define ODD_MULTIPLES(high, factor) CODES(SCALE_ODD, 0, high, 1), .scale_factor = (factor)
#define WITH_MINS(high, radius) MULTIPLES(0, high, radius), .offset_kind = OFFSET_NEGATIVE

static const struct scheme schemes[GGML_TYPE_COUNT] = {
    [GGML_TYPE_Q8_0] = {32, EVEN(-127, 127), .reach = {0.004F, 11, 0}, .pack = pack_q8_0},
    [GGML_TYPE_Q5_0] = {32, EVEN(-16, 15), .reach = {0.016F, 6, 4}, .pack = pack_q5_0},
    [GGML_TYPE_Q4_0] = {32, EVEN(-8, 7), .reach = {0.035F, 4, 5}, .pack = pack_q4_0},
    [GGML_TYPE_Q5_1] = {32, EVEN(0, 31), .offset_kind = OFFSET_ANY, .reach = {0.01F, 2, 2}, .pack = pack_q5_1},
    [GGML_TYPE_Q4_1] = {32, EVEN(0, 15), .offset_kind = OFFSET_ANY, .reach = {0.02F, 1, 2}, .pack = pack_q4_1},

    [GGML_TYPE_Q6_K] = {16, EVEN(-32, 31), MULTIPLES(-128, 127, 2), .reach = {0.012F, 9, 1}, .pack = pack_q6_k},
    [GGML_TYPE_Q5_K] = {32, EVEN(0, 31), WITH_MINS(63, 2), .reach = {0.009F, 2, 2}, .pack = pack_q5_k},
    [GGML_TYPE_Q4_K] = {32, EVEN(0, 15), WITH_MINS(63, 1), .reach = {0.024F, 1, 2}, .pack = pack_q4_k},
    [GGML_TYPE_Q3_K] = {16, EVEN(-4, 3), MULTIPLES(-32, 31, 1), .reach = {0.08F, 3, 5}, .pack = pack_q3_k},
    [GGML_TYPE_Q2_K] = {16, EVEN(0, 3), WITH_MINS(15, 1), .reach = {0.1F, 1, 3}, .shrinks_much = true,
                        .pack = pack_q2_k},

    [GGML_TYPE_IQ4_NL] = {32, TABLE(iq4_levels, -127, 113), .reach = {0.045F, 5, 3}, .pack = pack_iq4_nl},
    [GGML_TYPE_IQ4_XS] = {32, TABLE(iq4_levels, -127, 113), MULTIPLES(-32, 31, 1), .reach = {0.045F, 5, 3},
                          .pack = pack_iq4_xs},
    [GGML_TYPE_MXFP4] = {32, TABLE(fp4_ascending, -12, 12), CODES(SCALE_POWER_OF_2, 2, 254, 1), .pack = pack_mxfp4},
    [GGML_TYPE_NVFP4] = {16, TABLE(fp4_ascending, -12, 12), CODES(SCALE_FLOAT8, 0, 126, 6), .pack = pack_nvfp4},

    [GGML_TYPE_IQ3_S] = {32, GRID(iq3_s_levels, 15, iq3_s_grid, .width = 4, .n_levels = 8), ODD_MULTIPLES(15, 1),
                         .reach = {0.08F, 3, 3}, .pack = pack_iq3_s},
    [GGML_TYPE_IQ3_XXS] = {32, GRID(iq3_xxs_levels, 62, iq3_xxs_grid, .width = 4, .n_levels = 8, .even_signs = true),
                           ODD_MULTIPLES(15, 0.25F), .reach = {0.08F, 3, 3}, .pack = pack_iq3_xxs},
    [GGML_TYPE_IQ2_S] = {16, GRID(iq2_levels, 43, iq2_s_grid, .width = 8, .n_levels = 3), ODD_MULTIPLES(15, 0.125F),
                         .reach = {0.15F, 2, 3}, .pack = pack_iq2_s},
    [GGML_TYPE_IQ2_XS] = {16, GRID(iq2_levels, 43, iq2_xs_grid, .width = 8, .n_levels = 3, .even_signs = true),
                          ODD_MULTIPLES(15, 0.125F), .reach = {0.15F, 2, 3}, .pack = pack_iq2_xs},
    [GGML_TYPE_IQ2_XXS] = {32, GRID(iq2_levels, 43, iq2_xxs_grid, .width = 8, .n_levels = 3, .even_signs = true),
                           ODD_MULTIPLES(15, 0.125F), .reach = {0.15F, 2, 3}, .pack = pack_iq2_xxs},
    [GGML_TYPE_IQ1_M] = {16, GRID(iq1_levels, 1.125F, iq1_grid, .width = 8, .n_levels = 3, .shift_span = 8),
                         ODD_MULTIPLES(7, 1), .reach = {0.4F, 0, 2}, .pack = pack_iq1_m},
    [GGML_TYPE_IQ1_S] = {32, GRID(iq1_levels, 1.125F, iq1_grid, .width = 8, .n_levels = 3, .shift_span = 32),
                         ODD_MULTIPLES(7, 1), .reach = {0.5F, 0, 2}, .pack = pack_iq1_s},

    [GGML_TYPE_TQ2_0] = {256, EVEN(-1, 1), .reach = {0.5F, 0, 8}, .pack = pack_tq2_0},
    [GGML_TYPE_TQ1_0] = {256, EVEN(-1, 1), .reach = {0.5F, 0, 8}, .pack = pack_tq1_0},
    [GGML_TYPE_Q1_0] = {128, TABLE(sign_levels, -1, 1), .pack = pack_q1_0},
};

const struct scheme *scheme_for(enum ggml_type type) {
    return (unsigned)type < GGML_TYPE_COUNT && schemes[type].pack ? &schemes[type] : NULL;
}
