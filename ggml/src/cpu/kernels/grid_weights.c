/* Decoders of the types whose codes index a grid. quant/blocks.h describes their bits. */
#include "cpu/kernels/grids.h"
#include "cpu/kernels/quantized_type.h"

enum { IQ3_S_ZERO = 15, IQ1_ZERO = 9, SECOND_HALF = 3 /* the bit of an index that picks a table's last 8 entries */ };

INLINE level_table join_halves(level_table first, level_table second) {
    return __builtin_shufflevector(first, second, 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23);
}

/* The levels that a quad's indices name, negated by its four sign bits and raised by `zero`. */
INLINE vuint signed_levels(const int8_t *levels, int8_t zero, vuint indices, vuint signs) {
    const level_table table = join_halves(load_levels(levels), -load_levels(levels)) + zero;
    return lookup(&table, indices | spread_bits(signs, SECOND_HALF));
}

/* A quad's four of the 8 sign bits, of which 7 are stored and the last makes their parity even. */
INLINE vuint signs_from_seven(vuint seven, unsigned quad) {
    const uint32_t parities = 0x6996; /* bit n is the parity of n */
    return quad % 2 == 0 ? seven & 15 : seven >> 4 | (parities << 3 >> ((seven ^ seven >> 4) & 15) & 8);
}

/* The level indices of one quad of a grid entry that covers two. */
INLINE vuint half_entry(vuint entry, unsigned quad) { return byte_fields(entry, quad % 2 * 4, 4); }

/* Bytes `index` and `index` + 2 of a word, each in a half. */
INLINE vuint byte_pair(vuint bytes, unsigned index) { return bytes >> index % 2 * 8 & 0x00FF00FF; }

/* Fields of `width` bits, from bit `first` and two fields further on, above the bytes of a pair. */
INLINE vuint high_pair(struct block_rows rows, size_t base, size_t first, unsigned width) {
    return bits(rows, base, first, 3 * width) * (1U << 8 | 1U << (24 - 2 * width)) & 0x01000100 * ((1U << width) - 1);
}

INLINE vuint odd(vuint scale) { return 2 * scale + 1; }

/* Which 8 weights of the block a quad is in. */
#define EIGHT (group * 4 + quad / 2)

CODES(iq2_xxs_codes,
      signed_levels(iq2_levels, 0,
                    half_entry(grid_entry(IQ2_XXS, byte_pair(word(rows, 2 * group), quad / 2), quad / 4), quad),
                    signs_from_seven(bits(rows, 2 * group + 1, quad / 2 * 7, 7), quad)))
SCALE(iq2_xxs_scale, spare_f16(rows) / 8)
RUN_VALUE(iq2_xxs_run_scale, odd(bits(rows, 2 * run + 1, 28, 4)))
QUANTIZED_TYPE(iq2_xxs, integers_32_wide, SLAB, 0, iq2_xxs_codes, iq2_xxs_scale, .run_scale = iq2_xxs_run_scale)

CODES(iq2_xs_codes,
      signed_levels(iq2_levels, 0,
                    half_entry(grid_entry(IQ2_XS, word(rows, 2 * group + quad / 4) & 0x01FF01FF, quad / 2 % 2), quad),
                    signs_from_seven(bits(rows, 2 * group, quad / 2 * 16 + 9, 7), quad)))
SCALE(iq2_xs_scale, spare_f16(rows) / 8)
RUN_VALUE(iq2_xs_run_scale, odd(bits(rows, 16, run * 4, 4)))
QUANTIZED_TYPE(iq2_xs, integers_16_wide, SLAB, 0, iq2_xs_codes, iq2_xs_scale, .run_scale = iq2_xs_run_scale)

CODES(iq2_s_codes, signed_levels(iq2_levels, 0,
                                 half_entry(grid_entry(IQ2_S,
                                                       byte_pair(word(rows, group), quad / 2) |
                                                           high_pair(rows, 16, group * 8 + quad / 2 % 2 * 2, 2),
                                                       quad / 4),
                                            quad),
                                 bits(rows, 8 + group, quad * 4, 4)))
SCALE(iq2_s_scale, spare_f16(rows) / 8)
RUN_VALUE(iq2_s_run_scale, odd(bits(rows, 18, run * 4, 4)))
QUANTIZED_TYPE(iq2_s, integers_16_wide, SLAB, 0, iq2_s_codes, iq2_s_scale, .run_scale = iq2_s_run_scale)

CODES(iq3_xxs_codes, signed_levels(iq3_xxs_levels, 0,
                                   grid_entry(IQ3_XXS, byte_pair(word(rows, 2 * group + quad / 4), quad), quad / 2 % 2),
                                   signs_from_seven(bits(rows, 16 + group, quad / 2 * 7, 7), quad)))
SCALE(iq3_xxs_scale, spare_f16(rows) / 4)
RUN_VALUE(iq3_xxs_run_scale, odd(bits(rows, 16 + run, 28, 4)))
QUANTIZED_TYPE(iq3_xxs, integers_32_wide, SLAB, 0, iq3_xxs_codes, iq3_xxs_scale, .run_scale = iq3_xxs_run_scale)

CODES(iq3_s_codes, signed_levels(iq3_s_levels, IQ3_S_ZERO,
                                 grid_entry(IQ3_S,
                                            byte_pair(word(rows, 2 * group + quad / 4), quad) |
                                                high_pair(rows, 16, group * 8 + (quad & 5), 1),
                                            quad / 2 % 2),
                                 bits(rows, 18 + group, quad * 4, 4)))
RUN_VALUE(iq3_s_run_scale, odd(bits(rows, 26, run * 4, 4)))
QUANTIZED_TYPE(iq3_s, integers_32, SLAB, IQ3_S_ZERO, iq3_s_codes, spare_scale, .run_scale = iq3_s_run_scale)

/* In eighths, which makes the shift of a level an integer. */
INLINE vuint iq1_codes(struct block_rows rows, size_t group, unsigned quad, vuint high, vuint shifts_down) {
    const level_table eighths = load_levels(iq1_levels) * 8 + IQ1_ZERO;
    const level_table table = join_halves(eighths + 1, eighths - 1);
    const vuint indices = half_entry(gather(iq1_grid, bits(rows, group, quad / 2 * 8, 8) | high << 8), quad);
    return lookup(&table, indices | (-shifts_down & 0x01010101U << SECOND_HALF));
}

CODES(iq1_s_codes, iq1_codes(rows, group, quad, bits(rows, 8, group * 16, 12) >> quad / 2 * 3 & 7,
                             bits(rows, 8, group * 16 + 15, 1)))
SCALE(iq1_s_scale, spare_f16(rows) / 8)
RUN_VALUE(iq1_s_run_scale, odd(bits(rows, 8, run * 16 + 12, 3)))
QUANTIZED_TYPE(iq1_s, integers_32, SLAB, IQ1_ZERO, iq1_s_codes, iq1_s_scale, .run_scale = iq1_s_run_scale)

CODES(iq1_m_codes, iq1_codes(rows, group, quad, bits(rows, 8, EIGHT * 4, 3), bits(rows, 8, EIGHT * 4 + 3, 1)))
SCALE(iq1_m_scale, low_f16(bits(rows, 12, 12, 4) | bits(rows, 12, 28, 4) << 4 | bits(rows, 13, 12, 4) << 8 |
                           bits(rows, 13, 28, 4) << 12) /
                       8)
RUN_VALUE(iq1_m_run_scale, odd(bits(rows, 12, run / 4 * 16 + run % 4 * 3, 3)))
QUANTIZED_TYPE(iq1_m, integers_16, SLAB, IQ1_ZERO, iq1_m_codes, iq1_m_scale, .run_scale = iq1_m_run_scale)

void FOR_ISA(fill_grid_weights)(struct cpu_kernels *kernels) {
    prepare_grids();
    kernels->weights[GGML_TYPE_IQ2_XXS] = iq2_xxs_kernels;
    kernels->weights[GGML_TYPE_IQ2_XS] = iq2_xs_kernels;
    kernels->weights[GGML_TYPE_IQ2_S] = iq2_s_kernels;
    kernels->weights[GGML_TYPE_IQ3_XXS] = iq3_xxs_kernels;
    kernels->weights[GGML_TYPE_IQ3_S] = iq3_s_kernels;
    kernels->weights[GGML_TYPE_IQ1_S] = iq1_s_kernels;
    kernels->weights[GGML_TYPE_IQ1_M] = iq1_m_kernels;
}
