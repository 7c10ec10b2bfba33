#version 450
/* Sorts the rows of a MUL_MAT_ID's result by expert, and cuts them into tiles: see product_tile.glsl. One group does it. */
#define ARGUMENTS gpu_product_args
#include "kernel.glsl"

OPTION(0) uint TILE_TOKENS = 1;

shared uint counts[VULKAN_MAX_EXPERTS], ends[VULKAN_MAX_EXPERTS];

int expert_of(uint row) {
    const int expert = int_at(address_of(args.ids, value_index(args.ids, row)), 0);
    return check_index(GPU_EXPERT, expert, args.weights.ne[2]) ? expert : -1;
}

void main() {
    const uint n_experts = args.weights.ne[2], n_rows = args.ids.ne[0] * args.ids.ne[1];
    const uint n_tiles = n_rows / TILE_TOKENS + n_experts;
    for (uint expert = THREAD; expert < n_experts; expert += GROUP_SIZE) counts[expert] = 0;
    barrier();
    for (uint row = THREAD; row < n_rows; row += GROUP_SIZE) {
        const int expert = expert_of(row);
        if (expert >= 0) atomicAdd(counts[expert], 1);
    }
    barrier();
    for (uint expert = THREAD; expert < n_experts; expert += GROUP_SIZE) {
        uint first = 0, tile = 0;
        for (uint earlier = 0; earlier < expert; earlier++) {
            first += counts[earlier];
            tile += ceil_div(counts[earlier], TILE_TOKENS);
        }
        ends[expert] = first;
        for (uint done = 0; done < counts[expert]; done += TILE_TOKENS)
            FourWords(args.sorted + 16 * tile++).at = uvec4(expert, first + done, min(counts[expert] - done, TILE_TOKENS), 0);
        while (expert == n_experts - 1 && tile < n_tiles) FourWords(args.sorted + 16 * tile++).at = uvec4(0);
    }
    barrier();
    for (uint row = THREAD; row < n_rows; row += GROUP_SIZE) {
        const int expert = expert_of(row);
        if (expert >= 0) Word(args.sorted + 16 * n_tiles + 4 * uint64_t(atomicAdd(ends[expert], 1))).at = row;
    }
}
