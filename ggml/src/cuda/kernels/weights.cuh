/* Rows of any type as floats. The type is chosen at run time, so that a kernel is compiled once for all of them. */
#pragma once

#include "cuda/kernels/decoders.cuh"
#include "cuda/kernels/floats.cuh"

INLINED Piece piece_at(const gpu_codebooks &books, int type, uint64_t row, uint32_t piece) {
#define CASE(id, name, n_pieces, stride)                                                                               \
    case GGML_TYPE_##id: return decode(pointer<block_##name>(row)[piece / n_pieces], piece % n_pieces, books);
    switch (type) { QUANTIZED_TYPES(CASE) }
#undef CASE
    return {};
}

/* `column` is a multiple of 16. Values past the row's length are zero. */
CALLED Floats<16> sixteen_values(uint64_t codebooks, int type, uint64_t row, uint32_t column, uint32_t length) {
    if (column >= length) return {};
    if (is_float(type)) return sixteen_floats(type, row, column, length);
    const Piece piece = piece_at(*pointer<gpu_codebooks>(codebooks), type, row, column / 16);
    const uint32_t words[] = {piece.levels.x, piece.levels.y, piece.levels.z, piece.levels.w};
    Floats<16> values;
    UNROLLED for (uint32_t n = 0; n < 16; n++) {
        values.at[n] = fmaf((float)(int8_t)(words[n / 4] >> n % 4 * 8), piece.scale, piece.offset);
    }
    return values;
}
