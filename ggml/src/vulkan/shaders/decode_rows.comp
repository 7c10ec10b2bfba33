#version 450
#define ARGUMENTS gpu_rows_args
#include "kernel.glsl"
#include "table_rows.glsl"
#include "weights.glsl"

OPTION(0) int TYPE = 0;

void main() {
    if (thread_index() >= launch.n_tasks) return;
    const uvec4 i = value_index(args.rows, 16 * thread_index());
    uint64_t row;
    if (!find_table_row(i, row)) return;
    const mat4 values = sixteen_weights(TYPE, false, row, i.x, args.rows.ne[0]);
    const uint64_t to = address_of(args.rows, i);
    [[unroll]] for (uint n = 0; n < 4; n++) LooseFourWords(to + 16 * n).at = floatBitsToUint(values[n]);
}
