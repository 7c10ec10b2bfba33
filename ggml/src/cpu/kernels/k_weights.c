/* Decoders of the 256-value types whose codes are bit fields or digits. quant/blocks.h describes their bits. */
#include "cpu/kernels/quantized_type.h"

/* Quads of `width`-bit fields from word `base` on, where each 32 bytes hold successive groups from the low bits up. */
INLINE vuint layered(struct block_rows rows, unsigned base, unsigned width, size_t group, unsigned quad) {
    const unsigned per_byte = 8 / width;
    return byte_fields(word(rows, base + group / per_byte * 8 + quad), group % per_byte * width, width);
}

/* Moves a field of each byte from bit `from` to bit `to`, and clears the rest. */
INLINE vuint moved_fields(vuint bytes, unsigned from, unsigned width, unsigned to) {
    return (from > to ? bytes >> (from - to) : bytes << (to - from)) & 0x01010101 * ((1U << width) - 1) << to;
}

CODES(q2_k_codes, layered(rows, 4, 2, group, quad))
SCALE(q2_k_scale, low_f16(word(rows, 20)))
SCALE(q2_k_minimum, -low_f16(word(rows, 20) >> 16))
RUN_VALUE(q2_k_run_scale, bits(rows, 0, run * 8, 4))
RUN_VALUE(q2_k_run_minimum, bits(rows, 0, run * 8 + 4, 4))
QUANTIZED_TYPE(q2_k, integers_16_minimums, SLAB, 0, q2_k_codes, q2_k_scale, q2_k_minimum, q2_k_run_scale,
               q2_k_run_minimum, .period = 4, .period_words = 8)

CODES(q3_k_codes, layered(rows, 8, 2, group, quad) | moved_fields(word(rows, quad), group, 1, 2))
RUN_VALUE(q3_k_run_scale,
          (bits(rows, 24, run % 8 * 8 + run / 8 * 4, 4) | bits(rows, 26, run % 4 * 8 + run / 4 * 2, 2) << 4) - 32)
QUANTIZED_TYPE(q3_k, integers_16, SLAB, 4, q3_k_codes, spare_scale, .run_scale = q3_k_run_scale, .period = 8)

/* A scale (`which` is 0) or a minimum (1) of struct six_bit_groups. */
INLINE vuint six_bits(struct block_rows rows, unsigned which, size_t group) {
    const vuint own = word(rows, 1 + which);
    const vuint later = byte_fields(word(rows, 3), which * 4, 4) | (own >> 2 & 0x30303030);
    return (group < 4 ? own : later) >> group % 4 * 8 & 63;
}

CODES(q4_k_codes, layered(rows, 4, 4, group, quad))
SCALE(q4_k_scale, low_f16(word(rows, 0)))
SCALE(q4_k_minimum, -low_f16(word(rows, 0) >> 16))
RUN_VALUE(q4_k_run_scale, six_bits(rows, 0, run))
RUN_VALUE(q4_k_run_minimum, six_bits(rows, 1, run))
COMMON_QUANTIZED_TYPE(q4_k, integers_32_minimums, SLAB, 0, q4_k_codes, q4_k_scale, q4_k_minimum, q4_k_run_scale,
                      q4_k_run_minimum, .period = 2, .period_words = 8)

/* A whole group of 5-bit codes would overflow 16-bit partial sums, so for those it is two runs with equal scales. */
CODES(q5_k_codes, layered(rows, 12, 4, group, quad) | moved_fields(word(rows, 4 + quad), group, 1, 4))
RUN_VALUE(q5_k_run_scale, six_bits(rows, 0, run >> NARROW_HALVES))
RUN_VALUE(q5_k_run_minimum, six_bits(rows, 1, run >> NARROW_HALVES))
#if NARROW_HALVES
#define Q5_K_ARITHMETIC integers_16_minimums
#else
#define Q5_K_ARITHMETIC integers_32_minimums
#endif
COMMON_QUANTIZED_TYPE(q5_k, Q5_K_ARITHMETIC, SLAB, 0, q5_k_codes, q4_k_scale, q4_k_minimum, q5_k_run_scale,
                      q5_k_run_minimum, .period = 8)

/* Packed in another order: see pack.c. */
CODES(q6_k_codes, byte_fields(word(rows, 4 + quad * 3 + group % 2), group / 2 * 4, 4) |
                      moved_fields(word(rows, 6 + quad * 3), group * 2, 2, 4))
RUN_VALUE(q6_k_run_scale, (vint)(word(rows, run / 4) << (24 - run % 4 * 8)) >> 24)
COMMON_QUANTIZED_TYPE(q6_k, integers_16, SLAB, 32, q6_k_codes, spare_scale, .run_scale = q6_k_run_scale, .period = 4,
                      .period_words = 24)

CODES(iq4_xs_codes, lookup(iq4_levels, byte_fields(word(rows, 2 + group * 4 + quad % 4), quad / 4 * 4, 4)))
RUN_VALUE(iq4_xs_run_scale, (bits(rows, 1, run * 4, 4) | bits(rows, 0, 16 + run * 2, 2) << 4) - 32)
COMMON_QUANTIZED_TYPE(iq4_xs, integers_32_wide, SLAB, 0, iq4_xs_codes, q4_k_scale, .run_scale = iq4_xs_run_scale)

INLINE vuint ternary_digits(vuint fractions, unsigned place) {
    typedef uint16_t vpairs __attribute__((vector_size(LANES * 4)));
    static const uint16_t powers_of_3[] = {1, 3, 9, 27, 81};
    const vpairs pairs = (vpairs)fractions;
    const vpairs low = (pairs * powers_of_3[place] & 0xFF) * 3 >> 8;
    const vpairs high = ((pairs & 0xFF00) * powers_of_3[place] >> 8) * 3 & 0xFF00;
    return (vuint)(low | high);
}

INLINE vuint tq1_0_quad(struct block_rows rows, unsigned quad) {
    const unsigned index = quad < 40 ? quad % 8 : quad < 60 ? 8 + quad % 4 : 12;
    const unsigned place = quad < 40 ? quad / 8 : quad < 60 ? quad / 4 - 10 : quad - 60;
    return ternary_digits(word(rows, index), place);
}

RUN_VALUE(no_run_scale, (vuint){0} + 1)

CODES(tq1_0_codes, tq1_0_quad(rows, group * 8 + quad))
QUANTIZED_TYPE(tq1_0, integers_32, SLAB, 1, tq1_0_codes, spare_scale, .run_scale = no_run_scale, .period = 8)

CODES(tq2_0_codes, layered(rows, 0, 2, group, quad))
QUANTIZED_TYPE(tq2_0, integers_32, SLAB, 1, tq2_0_codes, spare_scale, .run_scale = no_run_scale, .period = 4,
               .period_words = 8)

void FOR_ISA(fill_k_weights)(struct cpu_kernels *kernels) {
    kernels->weights[GGML_TYPE_Q2_K] = q2_k_kernels;
    kernels->weights[GGML_TYPE_Q3_K] = q3_k_kernels;
    kernels->weights[GGML_TYPE_Q4_K] = q4_k_kernels;
    kernels->weights[GGML_TYPE_Q5_K] = q5_k_kernels;
    kernels->weights[GGML_TYPE_Q6_K] = q6_k_kernels;
    kernels->weights[GGML_TYPE_IQ4_XS] = iq4_xs_kernels;
    kernels->weights[GGML_TYPE_TQ1_0] = tq1_0_kernels;
    kernels->weights[GGML_TYPE_TQ2_0] = tq2_0_kernels;
}
