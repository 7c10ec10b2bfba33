#pragma once

#include "cuda/kernels/kernel.cuh"

/* The value of the image that a tap meets when the window is at (place.x, place.y) of image place.w. Taps count across,
 * down, and through the channels from place.z. */
INLINED float tapped(const gpu_window_args &args, Index place, uint32_t tap) {
    const uint32_t across = take_digit(tap, args.size[0]), down = take_digit(tap, args.size[1]);
    const uint32_t x = place.x * args.stride[0] - args.padding[0] + across * args.dilation[0];
    const uint32_t y = place.y * args.stride[1] - args.padding[1] + down * args.dilation[1];
    /* What lies before the edge has wrapped around to a large number. */
    return x < args.image.ne[0] && y < args.image.ne[1] ? f32_at(args.image, {x, y, place.z + tap, place.w}) : 0;
}
