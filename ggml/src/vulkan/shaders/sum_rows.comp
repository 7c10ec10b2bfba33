#version 450
#define ARGUMENTS gpu_sum_rows_args
#include "kernel.glsl"
#include "reduce.glsl"
#include "result.glsl"

void main() {
    if (group_index() >= launch.n_tasks) return;
    const uvec4 i = row_index(args.x, group_index());
    const uint64_t row = row_address(args.x, i);
    float sum = 0;
    for (uint column = THREAD; column < args.x.ne[0]; column += GROUP_SIZE) sum += float_at(row, column);
    sum = group_sum(sum);
    if (THREAD == 0) finish(i, sum);
}
