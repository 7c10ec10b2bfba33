#version 450
#define ARGUMENTS gpu_pool_args
#include "kernel.glsl"
#include "result.glsl"

/* The first and the end of the window's part that lies in the image. */
ivec2 span_of(uint dim, uint place) {
    const int start = int(place) * args.stride[dim] - args.padding[dim], size = int(args.image.ne[dim]);
    const int first = clamp(start, 0, size - 1);
    return ivec2(first, clamp(start + args.size[dim], first + 1, size));
}

void main() {
    if (thread_index() >= launch.n_tasks) return;
    const uvec4 i = value_index(args.result.to, thread_index());
    const ivec2 across = span_of(0, i.x), down = span_of(1, i.y);
    float peak = -INFINITY, sum = 0;
    for (int y = down[0]; y < down[1]; y++) {
        for (int x = across[0]; x < across[1]; x++) {
            const float value = f32_at(args.image, uvec4(x, y, i.zw));
            peak = max(peak, value);
            sum += value;
        }
    }
    const float count = args.counts_padding != 0 ? float(args.size[0]) * float(args.size[1]) : float(across[1] - across[0]);
    finish(i, args.takes_max != 0 ? peak : sum / count);
}
