#version 450
#define ARGUMENTS gpu_soft_max_args
#include "kernel.glsl"
#include "reduce.glsl"
#include "result.glsl"

float score_at(uvec4 i, float slope) {
    const float score = f32_at(args.x, i) * args.scale;
    if (args.mask.data == 0) return score;
    return score + slope * load_float(address_of(args.mask, wrapped(args.mask, i)), args.mask.type);
}

void main() {
    if (group_index() >= launch.n_tasks) return;
    uvec4 i = row_index(args.x, group_index());
    const uint n = args.x.ne[0];
    const float slope = alibi_slope(i.z, args.x.ne[2], args.max_bias);
    const float sink = float_or(args.sinks, i.z, -INFINITY);

    float peak = max(sink, LOWEST), total = 0;
    for (i.x = THREAD; i.x < n; i.x += GROUP_SIZE) peak = max(peak, score_at(i, slope));
    peak = group_max(peak);
    for (i.x = THREAD; i.x < n; i.x += GROUP_SIZE) total += exp(score_at(i, slope) - peak);
    total = group_sum(total) + exp(sink - peak);
    for (i.x = THREAD; i.x < n; i.x += GROUP_SIZE) finish(i, total == 0 ? 0 : exp(score_at(i, slope) - peak) / total);
}
