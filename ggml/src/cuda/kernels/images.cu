/* Kernels on images, but for the convolution, which is a product. */
#include "cuda/kernels/result.cuh"
#include "cuda/kernels/windows.cuh"

KERNEL(im2col, CUDA_THREADS, gpu_window_args) {
    const gpu_window_args &args = launch.args();
    if (!begin_task(launch)) return;
    const Index i = value_index(args.result.to, thread_task());
    finish(args.result, i, tapped(args, {i.y, i.z, 0, i.w}, i.x));
}
EXPORT(im2col)

/* Whether the window has a place along `dim` at which `tap` meets `pixel`. */
INLINED bool find_place(const gpu_window_args &args, int dim, uint32_t pixel, uint32_t tap, uint32_t &place) {
    const uint32_t padded = pixel + args.padding[dim], reach = tap * args.dilation[dim];
    place = (padded - reach) / args.stride[dim];
    return reach <= padded && place * args.stride[dim] == padded - reach && place < args.image.ne[1 + dim];
}

KERNEL(col2im, CUDA_THREADS, gpu_window_args) {
    const gpu_window_args &args = launch.args();
    if (!begin_task(launch)) return;
    const Index i = value_index(args.result.to, thread_task());
    float sum = 0;
    ROLLED for (uint32_t down = 0, x, y; down < (uint32_t)args.size[1]; down++) {
        if (!find_place(args, 1, i.y, down, y)) continue;
        ROLLED for (uint32_t across = 0; across < (uint32_t)args.size[0]; across++) {
            const uint32_t tap = (i.z * args.size[1] + down) * args.size[0] + across;
            if (find_place(args, 0, i.x, across, x)) sum += f32_at(args.image, {tap, x, y, i.w});
        }
    }
    finish(args.result, i, sum);
}
EXPORT(col2im)

KERNEL(depthwise, CUDA_THREADS, gpu_window_args) {
    const gpu_window_args &args = launch.args();
    if (!begin_task(launch)) return;
    const Index i = value_index(args.result.to, thread_task());
    float sum = 0;
    ROLLED for (uint32_t tap = 0; tap < args.weights.ne[0]; tap++) {
        sum = fmaf(float_at(args.weights, {tap, i.z, 0, 0}), tapped(args, i, tap), sum);
    }
    finish(args.result, i, sum);
}
EXPORT(depthwise)

struct Span {
    uint32_t first, end;
};

/* The window's part that lies in the image. */
INLINED Span span_of(const gpu_pool_args &args, int dim, uint32_t place) {
    const int start = (int)place * args.stride[dim] - args.padding[dim], size = args.image.ne[dim];
    const int first = clamped(start, 0, size - 1);
    return {(uint32_t)first, (uint32_t)clamped(start + args.size[dim], first + 1, size)};
}

KERNEL(pool, CUDA_THREADS, gpu_pool_args) {
    const gpu_pool_args &args = launch.args();
    if (!begin_task(launch)) return;
    const Index i = value_index(args.result.to, thread_task());
    const Span across = span_of(args, 0, i.x), down = span_of(args, 1, i.y);
    float peak = -INFINITY, sum = 0;
    for (uint32_t y = down.first; y < down.end; y++) {
        for (uint32_t x = across.first; x < across.end; x++) {
            const float value = f32_at(args.image, {x, y, i.z, i.w});
            peak = fmaxf(peak, value);
            sum += value;
        }
    }
    const float count =
        args.counts_padding ? (float)args.size[0] * (float)args.size[1] : (float)(across.end - across.first);
    finish(args.result, i, args.takes_max ? peak : sum / count);
}
EXPORT(pool)

struct Filter {
    float centre, width;
    int first, last;
};

INLINED uint32_t nearest_index(const gpu_resize_args &args, int dim, uint32_t i) {
    return (uint64_t)i * args.image.ne[dim] / args.result.to.ne[dim];
}

INLINED Filter filter_at(const gpu_resize_args &args, int dim, uint32_t i) {
    if (args.mode == GGML_SCALE_MODE_NEAREST) {
        const int nearest = nearest_index(args, dim, i);
        return {(float)nearest, 1, nearest, nearest};
    }
    const float from = (float)args.image.ne[dim], to = (float)args.result.to.ne[dim];
    const float stride = args.aligns_corners ? (from - 1) / fmaxf(to - 1, 1) : from / to;
    const float centre = args.aligns_corners ? (float)i * stride : ((float)i + 0.5f) * stride - 0.5f;
    const float width = args.antialiases ? fmaxf(stride, 1) : 1,
                reach = args.mode == GGML_SCALE_MODE_BICUBIC ? 2 : width;
    const int first = (int)floorf(centre - reach) + 1, last = (int)ceilf(centre + reach) - 1;
    if (!args.antialiases) return {centre, width, first, last}; /* the edge repeats */
    return {centre, width, clamped(first, 0, args.image.ne[dim] - 1), clamped(last, 0, args.image.ne[dim] - 1)};
}

/* A triangle, or Keys' cubic with a = -0.75. */
INLINED float weight_of(int mode, Filter around, int i) {
    const float d = fabsf((float)i - around.centre) / around.width;
    if (mode != GGML_SCALE_MODE_BICUBIC) return 1 - d;
    return d <= 1 ? (1.25f * d - 2.25f) * d * d + 1 : -0.75f * (d - 1) * (d - 2) * (d - 2);
}

/* Each value is a weighted mean of those around a point of the image. */
KERNEL(resize, CUDA_THREADS, gpu_resize_args) {
    const gpu_resize_args &args = launch.args();
    if (!begin_task(launch)) return;
    const Index i = value_index(args.result.to, thread_task());
    const Filter across = filter_at(args, 0, i.x), down = filter_at(args, 1, i.y);
    Index source = {0, 0, nearest_index(args, 2, i.z), nearest_index(args, 3, i.w)};
    float sum = 0, weights = 0;
    ROLLED for (int y = down.first; y <= down.last; y++) {
        ROLLED for (int x = across.first; x <= across.last; x++) {
            const float weight = weight_of(args.mode, across, x) * weight_of(args.mode, down, y);
            source.x = clamped(x, 0, args.image.ne[0] - 1);
            source.y = clamped(y, 0, args.image.ne[1] - 1);
            sum += weight * f32_at(args.image, source);
            weights += weight;
        }
    }
    finish(args.result, i, sum / weights);
}
EXPORT(resize)
