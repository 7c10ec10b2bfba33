#version 450
#define ARGUMENTS gpu_norm_args
#include "kernel.glsl"
#include "reduce.glsl"
#include "result.glsl"

void main() {
    if (group_index() >= launch.n_tasks) return;
    const uvec4 i = row_index(args.x, group_index());
    const uint64_t row = row_address(args.x, i);
    const uint n = args.x.ne[0];

    float centre = 0, squares = 0;
    if (args.op == GGML_OP_NORM) {
        for (uint column = THREAD; column < n; column += GROUP_SIZE) centre += float_at(row, column);
        centre = group_sum(centre) / float(n);
    }
    for (uint column = THREAD; column < n; column += GROUP_SIZE) {
        const float x = float_at(row, column) - centre;
        squares += x * x;
    }
    squares = group_sum(squares);
    const float scale =
        args.op == GGML_OP_L2_NORM ? 1 / max(sqrt(squares), args.eps) : inversesqrt(squares / float(n) + args.eps);
    for (uint column = THREAD; column < n; column += GROUP_SIZE)
        finish(uvec4(column, i.yzw), (float_at(row, column) - centre) * scale);
}
