#version 450
/* Each value is a weighted mean of those around a point of the image. */
#define ARGUMENTS gpu_resize_args
#include "kernel.glsl"
#include "result.glsl"

struct Filter {
    float centre, width;
    int first, last;
};

uint nearest_index(uint dim, uint i) { return uint(uint64_t(i) * args.image.ne[dim] / args.result.to.ne[dim]); }

Filter filter_at(uint dim, uint i) {
    if (args.mode == GGML_SCALE_MODE_NEAREST) {
        const int nearest = int(nearest_index(dim, i));
        return Filter(nearest, 1, nearest, nearest);
    }
    const float from = float(args.image.ne[dim]), to = float(args.result.to.ne[dim]);
    const float stride = args.aligns_corners != 0 ? (from - 1) / max(to - 1, 1) : from / to;
    const float centre = args.aligns_corners != 0 ? float(i) * stride : (float(i) + 0.5) * stride - 0.5;
    const float width = args.antialiases != 0 ? max(stride, 1) : 1;
    const float reach = args.mode == GGML_SCALE_MODE_BICUBIC ? 2 : width;
    ivec2 ends = ivec2(floor(centre - reach) + 1, ceil(centre + reach) - 1);
    if (args.antialiases != 0) ends = clamp(ends, 0, int(args.image.ne[dim]) - 1); /* otherwise the edge repeats */
    return Filter(centre, width, ends[0], ends[1]);
}

/* A triangle, or Keys' cubic with a = -0.75. */
float weight_of(Filter around, int i) {
    const float d = abs(float(i) - around.centre) / around.width;
    if (args.mode != GGML_SCALE_MODE_BICUBIC) return 1 - d;
    return d <= 1 ? (1.25 * d - 2.25) * d * d + 1 : -0.75 * (d - 1) * (d - 2) * (d - 2);
}

void main() {
    if (thread_index() >= launch.n_tasks) return;
    const uvec4 i = value_index(args.result.to, thread_index());
    const Filter across = filter_at(0, i.x), down = filter_at(1, i.y);
    const ivec2 last = ivec2(args.image.ne[0], args.image.ne[1]) - 1;
    const uvec2 plane = uvec2(nearest_index(2, i.z), nearest_index(3, i.w));
    float sum = 0, weights = 0;
    for (int y = down.first; y <= down.last; y++) {
        for (int x = across.first; x <= across.last; x++) {
            const float weight = weight_of(across, x) * weight_of(down, y);
            sum += weight * f32_at(args.image, uvec4(clamp(ivec2(x, y), ivec2(0), last), plane));
            weights += weight;
        }
    }
    finish(i, sum / weights);
}
