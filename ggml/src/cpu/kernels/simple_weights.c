/* Decoders of the types with a float scale for each run. quant/blocks.h describes their bits. */
#include "cpu/kernels/quantized_type.h"

/* Quads of 32 nibbles that start at word `base`, with the second 16 in the high nibbles. */
INLINE vuint nibbles(struct block_rows rows, unsigned base, unsigned quad) {
    return byte_fields(word(rows, base + quad % 4), quad / 4 * 4, 4);
}

/* The same with a fifth bit, from the word before them. */
INLINE vuint five_bits(struct block_rows rows, unsigned base, unsigned quad) {
    return nibbles(rows, base + 1, quad) | spread_bits(bits(rows, base, quad * QUAD, QUAD), 4);
}

SCALE(first_half, low_f16(word(rows, 0)))

CODES(q4_0_codes, nibbles(rows, 0, quad))
COMMON_QUANTIZED_TYPE(q4_0, floats_32, 32, 8, .codes = q4_0_codes, .scale = spare_scale)

CODES(q4_1_codes, nibbles(rows, 1, quad))
SCALE(q4_1_minimum, low_f16(word(rows, 0) >> 16))
QUANTIZED_TYPE(q4_1, floats_32_minimums, 32, 0, .codes = q4_1_codes, .scale = first_half, .minimum = q4_1_minimum)

CODES(q5_0_codes, five_bits(rows, 0, quad))
COMMON_QUANTIZED_TYPE(q5_0, floats_32, 32, 16, .codes = q5_0_codes, .scale = spare_scale)

/* Centred like Q5_0, so that its codes are narrow; the minimum takes up the difference. */
CODES(q5_1_codes, five_bits(rows, 1, quad))
SCALE(q5_1_minimum, q4_1_minimum(rows, run) + 16 * first_half(rows, run))
QUANTIZED_TYPE(q5_1, floats_32_minimums, 32, 16, .codes = q5_1_codes, .scale = first_half, .minimum = q5_1_minimum)

CODES(q8_0_codes, word(rows, quad))
COMMON_QUANTIZED_TYPE(q8_0, floats_32_wide, 32, 0, .codes = q8_0_codes, .scale = spare_scale)

CODES(iq4_nl_codes, lookup(iq4_levels, nibbles(rows, 0, quad)))
QUANTIZED_TYPE(iq4_nl, floats_32_wide, 32, 0, .codes = iq4_nl_codes, .scale = spare_scale)

CODES(q1_0_codes, spread_bits(bits(rows, group, quad *QUAD, QUAD), 1))
QUANTIZED_TYPE(q1_0, floats_32, Q1_0_BLOCK, 1, .codes = q1_0_codes, .scale = spare_scale)

enum { FP4_ZERO = 12 };

INLINE vuint fp4_codes(vuint indices) {
    const level_table table = load_levels(fp4_levels) + FP4_ZERO;
    return lookup(&table, indices);
}

INLINE vfloat mxfp4_scales(vuint exponents) {
    const vuint subnormal = (exponents + 1) << 21;
    return choose((vint)exponents < 2, (vfloat)subnormal, (vfloat)((exponents - 1) << 23));
}

CODES(mxfp4_codes, fp4_codes(nibbles(rows, 0, quad)))
SCALE(mxfp4_block_scale, mxfp4_scales(load_u8(rows.spare)))
COMMON_QUANTIZED_TYPE(mxfp4, floats_32, 32, FP4_ZERO, .codes = mxfp4_codes, .scale = mxfp4_block_scale)

INLINE vfloat nvfp4_scales(vuint codes) {
    const vint magnitudes = (vint)codes & 0x7F;
    const vfloat normal = (vfloat)((magnitudes << 20) + ((127 - 8) << 23));
    return choose((vint)codes == 0x7F, splat(0), choose(magnitudes < 8, to_float(magnitudes) * 0x1p-10F, normal));
}

CODES(nvfp4_codes, fp4_codes(byte_fields(word(rows, 1 + group * 4 + quad / 4 * 2 + quad % 2), quad / 2 % 2 * 4, 4)))
SCALE(nvfp4_run_scale, nvfp4_scales(bits(rows, 0, run * 8, 8)))
QUANTIZED_TYPE(nvfp4, floats_16, NVFP4_BLOCK, FP4_ZERO, .codes = nvfp4_codes, .scale = nvfp4_run_scale)

void FOR_ISA(fill_simple_weights)(struct cpu_kernels *kernels) {
    kernels->weights[GGML_TYPE_Q4_0] = q4_0_kernels;
    kernels->weights[GGML_TYPE_Q4_1] = q4_1_kernels;
    kernels->weights[GGML_TYPE_Q5_0] = q5_0_kernels;
    kernels->weights[GGML_TYPE_Q5_1] = q5_1_kernels;
    kernels->weights[GGML_TYPE_Q8_0] = q8_0_kernels;
    kernels->weights[GGML_TYPE_IQ4_NL] = iq4_nl_kernels;
    kernels->weights[GGML_TYPE_Q1_0] = q1_0_kernels;
    kernels->weights[GGML_TYPE_MXFP4] = mxfp4_kernels;
    kernels->weights[GGML_TYPE_NVFP4] = nvfp4_kernels;
}
