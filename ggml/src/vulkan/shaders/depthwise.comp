#version 450
#define ARGUMENTS gpu_window_args
#include "kernel.glsl"
#include "result.glsl"
#include "windows.glsl"

void main() {
    if (thread_index() >= launch.n_tasks) return;
    const uvec4 i = value_index(args.result.to, thread_index());
    float sum = 0;
    for (uint tap = 0; tap < args.weights.ne[0]; tap++)
        sum += load_float(address_of(args.weights, uvec4(tap, i.z, 0, 0)), args.weights.type) * tapped(i.xy, tap, i.z, i.w);
    finish(i, sum);
}
