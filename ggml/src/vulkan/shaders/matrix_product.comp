#version 450
/* Multiplies a tile with cooperative matrices, 32 columns at a time. Its eight subgroups lie four by two. */
#define ARGUMENTS gpu_product_args
#include "kernel.glsl"
#include "matrices.glsl"
#include "product_tile.glsl"

const uint N_LINES = TILE_ROWS + TILE_TOKENS, DOWN = TILE_ROWS / 4 / M, ACROSS = TILE_TOKENS / 2 / N;
const uint LINE_SIZE = 5; /* 32 halves, and a gap that keeps neighbours in different banks */

/* The rows and then the tokens. */
shared uint64_t line_addresses[N_LINES];
shared uvec4 lines[N_LINES * LINE_SIZE];
shared float blocks[VULKAN_MATRIX_SUBGROUPS * M * N];

SUMS sums[DOWN * ACROSS];

uint block_row(uint n) { return (gl_SubgroupID % 4 * DOWN + n) * M; }
uint block_token(uint n) { return (gl_SubgroupID / 4 * ACROSS + n) * N; }

void fetch(uint first_column) {
    for (uint piece = THREAD; piece < 2 * TILE_ROWS; piece += GROUP_SIZE) {
        const uint line = piece / 2, column = first_column + piece % 2 * 16, n_columns = args.weights.ne[0];
        const mat4 values = column < n_columns ? sixteen_weights(TYPE, IS_ALIGNED, line_addresses[line], column, n_columns) : mat4(0);
        lines[line * LINE_SIZE + piece % 2 * 2] = eight_halves(values[0], values[1]);
        lines[line * LINE_SIZE + piece % 2 * 2 + 1] = eight_halves(values[2], values[3]);
    }
    for (uint eight = THREAD; eight < 4 * TILE_TOKENS; eight += GROUP_SIZE) {
        const uint line = TILE_ROWS + eight / 4, column = first_column + eight % 4 * 8;
        lines[line * LINE_SIZE + eight % 4] = FourWords(line_addresses[line] + (VULKAN_HALVES_HEADER_SIZE + 2 * column)).at;
    }
}

void add_columns(uint first) {
    LEFT weights[DOWN];
    [[unroll]] for (uint down = 0; down < DOWN; down++)
        coopMatLoad(weights[down], lines, block_row(down) * LINE_SIZE + first / 8, LINE_SIZE, BY_ROW);
    [[unroll]] for (uint across = 0; across < ACROSS; across++) {
        RIGHT inputs;
        coopMatLoad(inputs, lines, (TILE_ROWS + block_token(across)) * LINE_SIZE + first / 8, LINE_SIZE, BY_COLUMN);
        [[unroll]] for (uint down = 0; down < DOWN; down++)
            sums[across * DOWN + down] = coopMatMulAdd(weights[down], inputs, sums[across * DOWN + down]);
    }
}

/* Which thread holds which value of a matrix is up to the driver, so they pass through shared memory. */
void finish_block(uint block) {
    const uint start = gl_SubgroupID * M * N;
    [[unroll]] for (uint n = 0; n < DOWN * ACROSS; n++) {
        if (n == block) coopMatStore(sums[n], blocks, start, M, BY_COLUMN);
    }
    barrier();
    for (uint n = gl_SubgroupInvocationID; n < M * N; n += gl_SubgroupSize) {
        const uint row = block_row(block % DOWN) + n % M, token = block_token(block / DOWN) + n / M;
        if (is_in_result(row, token))
            finish(with_row(index_of_token(token), row), blocks[start + n] * Float(line_addresses[TILE_ROWS + token]).at);
    }
    barrier();
}

void main() {
    if (!find_tile()) return;
    for (uint line = THREAD; line < N_LINES; line += GROUP_SIZE)
        line_addresses[line] = line < TILE_ROWS ? weights_address(line) : row_of_halves(index_of_token(line - TILE_ROWS));
    [[unroll]] for (uint n = 0; n < DOWN * ACROSS; n++) sums[n] = SUMS(0);
    for (uint column = 0; column < args.weights.ne[0]; column += 32) {
        barrier();
        fetch(column);
        barrier();
        [[unroll]] for (uint first = 0; first < 32; first += K) add_columns(first);
    }
    [[dont_unroll]] for (uint block = 0; block < DOWN * ACROSS; block++) finish_block(block);
}
