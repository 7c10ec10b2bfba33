/* Multiplies a tile in F32, 16 columns at a time. Each thread fetches one row or one token. */
#include "thread_tile.glsl"

/* The rows and then the tokens. The fifth vector keeps neighbours in different banks. */
shared vec4 lines[TILE_ROWS + TILE_TOKENS][5];

void add_columns(uint four) {
    vec4 weights[THREAD_ROWS];
    [[unroll]] for (uint row = 0; row < THREAD_ROWS; row++) weights[row] = lines[own_row(row)][four];
    [[unroll]] for (uint token = 0; token < THREAD_TOKENS; token++) {
        const vec4 x = lines[TILE_ROWS + own_token(token)][four];
        [[unroll]] for (uint row = 0; row < THREAD_ROWS; row++)
            sums[token * THREAD_ROWS + row] = add_products(sums[token * THREAD_ROWS + row], weights[row], x);
    }
}

void main() {
    if (!find_tile()) return;
    const uint64_t row = weights_address(THREAD);
    const uvec4 token = index_of_token(THREAD - TILE_ROWS);
    clear_sums();
    for (uint column = 0; column < args.weights.ne[0]; column += 16) {
        if (THREAD < TILE_ROWS + TILE_TOKENS) {
            const mat4 values = THREAD < TILE_ROWS ? sixteen_weights(TYPE, IS_ALIGNED, row, column, args.weights.ne[0])
                                                   : sixteen_inputs(token, column);
            [[unroll]] for (uint four = 0; four < 4; four++) lines[THREAD][four] = values[four];
        }
        barrier();
        [[dont_unroll]] for (uint four = 0; four < 4; four++) add_columns(four);
        barrier();
    }
    finish_sums();
}
