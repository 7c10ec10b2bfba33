#version 450
#define ARGUMENTS gpu_map_args
#include "kernel.glsl"
#include "result.glsl"

void main() {
    if (thread_index() >= launch.n_tasks) return;
    const uvec4 i = value_index(args.result.to, thread_index());
    finish(i, args.x.data == 0 ? 0 : load_float(address_of(args.x, i), args.x.type));
}
