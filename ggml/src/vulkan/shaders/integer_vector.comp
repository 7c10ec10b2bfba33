#version 450
#define ARGUMENTS gpu_product_args
#include "kernel.glsl"
#include "integer_dot.glsl"
#include "vector_product.glsl"

void add_rows(uint64_t rows[4], uvec4 tokens[TOKENS]) {
    uint64_t inputs[TOKENS];
    [[unroll]] for (uint token = 0; token < TOKENS; token++) inputs[token] = row_of_bytes(tokens[token]);

    for (uint group = THREAD; group < args.weights.ne[0] / 32; group += GROUP_SIZE) {
        uvec4 levels[TOKENS][2];
        vec4 factors[TOKENS];
        [[unroll]] for (uint token = 0; token < TOKENS; token++) {
            [[unroll]] for (uint part = 0; part < 2; part++) levels[token][part] = FourWords(group_of_bytes(inputs[token], group, part)).at;
            factors[token] = FourFloats(group_of_bytes(inputs[token], group, 2)).at;
        }
        [[unroll]] for (uint n = 0; n < 8; n++) {
            const uint row = n / 2, part = n % 2;
            const Piece piece = piece_at(TYPE, rows[row], group, part);
            [[unroll]] for (uint token = 0; token < TOKENS; token++) {
                sums[token][row] += dot_of_bytes(piece.levels, levels[token][part]) * piece.scale * factors[token].x +
                                    piece.offset * factors[token][1 + part];
            }
        }
    }
}
