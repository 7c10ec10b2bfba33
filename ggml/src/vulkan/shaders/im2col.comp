#version 450
#define ARGUMENTS gpu_window_args
#include "kernel.glsl"
#include "result.glsl"
#include "windows.glsl"

void main() {
    if (thread_index() >= launch.n_tasks) return;
    const uvec4 i = value_index(args.result.to, thread_index());
    finish(i, tapped(i.yz, i.x, 0, i.w));
}
