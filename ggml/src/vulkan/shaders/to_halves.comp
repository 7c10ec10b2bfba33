#version 450
/* Rounds a row of a product's inputs to F16, scaled by a power of two so that no value overflows. */
#define ARGUMENTS gpu_product_args
#include "kernel.glsl"
#include "inputs.glsl"
#include "reduce.glsl"

void main() {
    if (group_index() >= launch.n_tasks) return;
    const uvec4 i = row_index(args.inputs, group_index());
    const uint64_t from = row_address(args.inputs, i), to = row_of_halves(i);
    const uint n = args.inputs.ne[0];

    float peak = 0;
    for (uint column = THREAD; column < n; column += GROUP_SIZE) peak = max(peak, abs(float_at(from, column)));
    const int exponent = max(int(floatBitsToUint(group_max(peak)) >> 23) - 127 - 14, -100);
    if (THREAD == 0) Float(to).at = ldexp(1.0, exponent);
    for (uint column = THREAD; column < ceil_div(n, 32) * 32; column += GROUP_SIZE) {
        const float value = column < n ? ldexp(float_at(from, column), -exponent) : 0;
        store_float(to + (VULKAN_HALVES_HEADER_SIZE + 2 * column), GGML_TYPE_F16, value);
    }
}
