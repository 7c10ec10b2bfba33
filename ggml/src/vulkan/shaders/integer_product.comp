#version 450
/* Multiplies a tile of quantized weights as bytes, 32 columns at a time. Each thread fetches one row or one token. */
#define ARGUMENTS gpu_product_args
#include "kernel.glsl"
#include "integer_dot.glsl"
#include "product_tile.glsl"

#include "thread_tile.glsl"

/* For each part, the rows and then the tokens. A row has its scale and its offset, and a token its scale and its sum. */
shared uvec4 levels[2][TILE_ROWS + TILE_TOKENS];
shared vec2 factors[2][TILE_ROWS + TILE_TOKENS];

void fetch(uint64_t line, uint group, uint part) {
    if (THREAD < TILE_ROWS) {
        const Piece piece = piece_at(TYPE, line, group, part);
        levels[part][THREAD] = piece.levels;
        factors[part][THREAD] = vec2(piece.scale, piece.offset);
    } else if (THREAD < TILE_ROWS + TILE_TOKENS) {
        const vec4 own = FourFloats(group_of_bytes(line, group, 2)).at;
        levels[part][THREAD] = FourWords(group_of_bytes(line, group, part)).at;
        factors[part][THREAD] = vec2(own.x, own[1 + part]);
    }
}

void add_part(uint part) {
    uvec4 weights[THREAD_ROWS];
    vec2 row_factors[THREAD_ROWS];
    [[unroll]] for (uint row = 0; row < THREAD_ROWS; row++) {
        weights[row] = levels[part][own_row(row)];
        row_factors[row] = factors[part][own_row(row)];
    }
    [[unroll]] for (uint token = 0; token < THREAD_TOKENS; token++) {
        const uvec4 x = levels[part][TILE_ROWS + own_token(token)];
        const vec2 token_factors = factors[part][TILE_ROWS + own_token(token)];
        [[unroll]] for (uint row = 0; row < THREAD_ROWS; row++) {
            const uint n = token * THREAD_ROWS + row;
            sums[n] = fma(dot_of_bytes(weights[row], x) * row_factors[row].x, token_factors.x,
                          fma(row_factors[row].y, token_factors.y, sums[n]));
        }
    }
}

void main() {
    if (!find_tile()) return;
    const uint64_t line = THREAD < TILE_ROWS ? weights_address(THREAD) : row_of_bytes(index_of_token(THREAD - TILE_ROWS));
    clear_sums();
    for (uint group = 0; group < args.weights.ne[0] / 32; group++) {
        [[unroll]] for (uint part = 0; part < 2; part++) fetch(line, group, part);
        barrier();
        [[dont_unroll]] for (uint part = 0; part < 2; part++) add_part(part);
        barrier();
    }
    finish_sums();
}
