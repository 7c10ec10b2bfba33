/* The tiles of MUL_MAT and MUL_MAT_ID. For the second, args.sorted lists each tile's expert, first token and count, and
 * then the rows of the result in the order of their experts. */
#include "inputs.glsl"
#include "tile.glsl"

const bool TOKENS_ARE_NEIGHBOURS = false;

uint count_expert_tiles() { return args.ids.ne[0] * args.ids.ne[1] / TILE_TOKENS + args.weights.ne[2]; }

/* How many matrices of inputs share one of weights. */
uvec2 sharing() { return uvec2(args.inputs.ne[2], args.inputs.ne[3]) / uvec2(args.weights.ne[2], args.weights.ne[3]); }

/* Neighbouring groups have the same weights, which then come from the cache. */
bool find_tile() {
    uint task = group_index();
    if (task >= launch.n_tasks) return false;
    if (args.ids.data != 0) {
        const uvec4 tile = FourWords(args.sorted + 16 * take_digit(task, count_expert_tiles())).at;
        matrix = uvec2(tile.x, 0);
        first_token = tile.y;
        n_tokens = tile.z;
        first_row = task * TILE_ROWS;
        return n_tokens > 0;
    }
    const uint all_tokens = args.inputs.ne[1] * sharing().x * sharing().y;
    first_token = take_digit(task, ceil_div(all_tokens, TILE_TOKENS)) * TILE_TOKENS;
    n_tokens = min(all_tokens - first_token, TILE_TOKENS);
    first_row = take_digit(task, ceil_div(args.weights.ne[1], TILE_ROWS)) * TILE_ROWS;
    matrix.x = take_digit(task, args.weights.ne[2]);
    matrix.y = task;
    return true;
}

uvec4 index_of_token(uint token) {
    uint n = first_token + min(token, n_tokens - 1);
    if (args.ids.data != 0) return row_index(args.result.to, int_at(args.sorted + 16 * count_expert_tiles(), n));
    const uint i1 = take_digit(n, args.inputs.ne[1]), i2 = take_digit(n, sharing().x);
    return uvec4(0, i1, matrix * sharing() + uvec2(i2, n));
}

uvec4 with_row(uvec4 token, uint row) { return uvec4(first_row + row, token.yzw); }

mat4 sixteen_inputs(uvec4 token, uint column) {
    return sixteen_floats(GGML_TYPE_F32, IS_ALIGNED, row_address(args.inputs, input_index(token)), column, args.inputs.ne[0]);
}
