/* Rows of F32, F16 or BF16, several values at a time. */
#pragma once

#include "cuda/kernels/kernel.cuh"

INLINED uint32_t float_size(int type) { return type == GGML_TYPE_F32 ? 4 : 2; }
INLINED bool is_float(int type) { return type == GGML_TYPE_F32 || type == GGML_TYPE_F16 || type == GGML_TYPE_BF16; }

/* The address is a multiple of 16. */
INLINED Floats<8> eight_floats(int type, uint64_t address) {
    if (type == GGML_TYPE_F32) return *pointer<Floats<8>>(address);
    const uint4 packed = *pointer<uint4>(address);
    const uint32_t words[] = {packed.x, packed.y, packed.z, packed.w};
    Floats<8> values;
    UNROLLED for (uint32_t n = 0; n < 8; n++) {
        const uint32_t half = words[n / 2] >> n % 2 * 16;
        values.at[n] = type == GGML_TYPE_F16 ? from_half(half) : __uint_as_float(half << 16);
    }
    return values;
}

/* They are zero past the row's length. */
INLINED Floats<16> sixteen_floats(int type, uint64_t row, uint32_t column, uint32_t length) {
    const uint32_t size = float_size(type);
    const uint64_t address = row + (uint64_t)column * size;
    Floats<16> values;
    if (address % 16 == 0 && column + 16 <= length) {
        const Floats<8> halves[] = {eight_floats(type, address), eight_floats(type, address + 8 * size)};
        UNROLLED for (uint32_t n = 0; n < 16; n++) values.at[n] = halves[n / 8].at[n % 8];
    } else {
        UNROLLED for (uint32_t n = 0; n < 16; n++) {
            values.at[n] = column + n < length ? load_float(address + n * size, type) : 0;
        }
    }
    return values;
}

/* The first or the last eight. */
INLINED uint4 eight_halves(const Floats<16> &values, uint32_t part) {
    const float *x = values.at + 8 * part;
    return {to_halves(x[0], x[1]), to_halves(x[2], x[3]), to_halves(x[4], x[5]), to_halves(x[6], x[7])};
}

INLINED void store_halves(uint16_t *to, const Floats<16> &values) {
    ((uint4 *)to)[0] = eight_halves(values, 0);
    ((uint4 *)to)[1] = eight_halves(values, 1);
}
