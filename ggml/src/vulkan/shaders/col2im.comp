#version 450
#define ARGUMENTS gpu_window_args
#include "kernel.glsl"
#include "result.glsl"

/* Whether the window has a place along `dim` at which `tap` meets `pixel`. */
bool find_place(int dim, uint pixel, uint tap, out uint place) {
    const uint padded = pixel + args.padding[dim], reach = tap * args.dilation[dim];
    place = (padded - reach) / args.stride[dim];
    return reach <= padded && place * args.stride[dim] == padded - reach && place < args.image.ne[1 + dim];
}

void main() {
    if (thread_index() >= launch.n_tasks) return;
    const uvec4 i = value_index(args.result.to, thread_index());
    float sum = 0;
    for (uint down = 0, x, y; down < args.size[1]; down++) {
        if (!find_place(1, i.y, down, y)) continue;
        for (uint across = 0; across < args.size[0]; across++) {
            const uint tap = (i.z * args.size[1] + down) * args.size[0] + across;
            if (find_place(0, i.x, across, x)) sum += f32_at(args.image, uvec4(tap, x, y, i.w));
        }
    }
    finish(i, sum);
}
