/* A product with many tokens, which arithmetic bounds. A group takes a tile of rows of weights by tokens, and passes
 * both through shared memory a few columns at a time. */
#include "result.glsl"
#include "weights.glsl"

OPTION(0) int TYPE = 0;
OPTION(1) bool IS_ALIGNED = false;
OPTION(2) uint TILE_TOKENS = 16;
OPTION(3) uint TILE_ROWS = 16;

uint first_row, first_token, n_tokens;
uvec2 matrix;

/* Rows and tokens past the end repeat the last, and their results are dropped. */
uint64_t weights_address(uint row) {
    return row_address(args.weights, uvec4(0, min(first_row + row, args.weights.ne[1] - 1), matrix));
}

bool is_in_result(uint row, uint token) { return first_row + row < args.weights.ne[1] && token < n_tokens; }
