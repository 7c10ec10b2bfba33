/* Rows of any type as floats, which are zero past the row's length. `is_aligned` promises that rows of floats start at
 * multiples of 16 bytes and are multiples of 16 values long. */
#include "decoders.glsl"

bool is_float(int type) { return type == GGML_TYPE_F32 || type == GGML_TYPE_F16 || type == GGML_TYPE_BF16; }

vec4 signed_bytes(uint word) { return vec4(ivec4(uvec4(word) << uvec4(24, 16, 8, 0)) >> 24); }

vec4 widened(int type, uvec2 words) {
    if (type == GGML_TYPE_F16) return vec4(unpackHalf2x16(words.x), unpackHalf2x16(words.y));
    return uintBitsToFloat(uvec4(words.x << 16, words.x & 0xffff0000u, words.y << 16, words.y & 0xffff0000u));
}

/* `column` is a multiple of 4 within the row. */
vec4 four_floats(int type, bool is_aligned, uint64_t row, uint column, uint row_length) {
    const uint size = type == GGML_TYPE_F32 ? 4 : 2;
    const uint64_t address = row + uint64_t(column) * size;
    if (is_aligned) return type == GGML_TYPE_F32 ? FourFloats(address).at : widened(type, TwoWords(address).at);
    vec4 values = vec4(0);
    [[unroll]] for (uint n = 0; n < 4; n++) {
        if (column + n < row_length) values[n] = load_float(address + n * size, type);
    }
    return values;
}

/* `column` is a multiple of 16 within the row. */
mat4 sixteen_floats(int type, bool is_aligned, uint64_t row, uint column, uint row_length) {
    mat4 values;
    if (is_aligned && type != GGML_TYPE_F32) {
        [[unroll]] for (uint n = 0; n < 4; n += 2) {
            const uvec4 words = FourWords(row + uint64_t(column + 4 * n) * 2).at;
            values[n] = widened(type, words.xy);
            values[n + 1] = widened(type, words.zw);
        }
    } else {
        [[unroll]] for (uint n = 0; n < 4; n++) values[n] = four_floats(type, is_aligned, row, column + 4 * n, row_length);
    }
    return values;
}

vec4 four_weights(int type, bool is_aligned, uint64_t row, uint column, uint row_length) {
    if (is_float(type)) return four_floats(type, is_aligned, row, column, row_length);
    const Piece piece = piece_at(type, row, column / 32, column / 16 % 2);
    return signed_bytes(piece.levels[column / 4 % 4]) * piece.scale + piece.offset;
}

mat4 sixteen_weights(int type, bool is_aligned, uint64_t row, uint column, uint row_length) {
    if (is_float(type)) return sixteen_floats(type, is_aligned, row, column, row_length);
    const Piece piece = piece_at(type, row, column / 32, column / 16 % 2);
    mat4 values;
    [[unroll]] for (uint n = 0; n < 4; n++) values[n] = signed_bytes(piece.levels[n]) * piece.scale + piece.offset;
    return values;
}

float add_products(float sum, vec4 a, vec4 b) { return fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, fma(a.x, b.x, sum)))); }
