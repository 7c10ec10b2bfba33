#version 450
/* A product whose tokens are the places of the window. Patches are gathered on the way into shared memory. */
#define ARGUMENTS gpu_window_args
#include "kernel.glsl"
#include "tile.glsl"
#include "windows.glsl"

const bool TOKENS_ARE_NEIGHBOURS = true;

bool find_tile() {
    uint task = group_index();
    const uint n_places = args.result.to.ne[0] * args.result.to.ne[1] * args.result.to.ne[3];
    first_row = take_digit(task, ceil_div(args.weights.ne[1], TILE_ROWS)) * TILE_ROWS;
    first_token = task * TILE_TOKENS;
    n_tokens = min(n_places - first_token, TILE_TOKENS);
    matrix = uvec2(0);
    return group_index() < launch.n_tasks;
}

uvec4 index_of_token(uint token) {
    uint n = first_token + min(token, n_tokens - 1);
    const uint x = take_digit(n, args.result.to.ne[0]), y = take_digit(n, args.result.to.ne[1]);
    return uvec4(x, y, 0, n);
}

uvec4 with_row(uvec4 token, uint row) { return uvec4(token.xy, first_row + row, token.w); }

mat4 sixteen_inputs(uvec4 token, uint column) {
    mat4 values;
    [[unroll]] for (uint n = 0; n < 16; n++)
        values[n / 4][n % 4] = column + n < args.weights.ne[0] ? tapped(token.xy, column + n, 0, token.w) : 0;
    return values;
}

#include "float_tile.glsl"
