#version 450
#define ARGUMENTS gpu_copy_args
#include "kernel.glsl"

void main() {
    const uint task = thread_index();
    if (task >= launch.n_tasks) return;
    move_value(address_of(args.from, value_index(args.from, task)), args.from.type,
               address_of(args.to, value_index(args.to, task)), args.to.type, false);
}
