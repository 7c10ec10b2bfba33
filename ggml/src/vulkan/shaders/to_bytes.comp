#version 450
/* Rounds a product's inputs to bytes. A task is 32 values. */
#define ARGUMENTS gpu_product_args
#include "kernel.glsl"
#include "inputs.glsl"
#include "weights.glsl"

OPTION(0) bool IS_ALIGNED = false;

void main() {
    uint task = thread_index();
    if (task >= launch.n_tasks) return;
    const uint group = take_digit(task, args.inputs.ne[0] / 32);
    const uvec4 i = row_index(args.inputs, task);

    vec4 values[8], peaks = vec4(0);
    [[unroll]] for (uint n = 0; n < 8; n++) {
        values[n] = four_floats(GGML_TYPE_F32, IS_ALIGNED, row_address(args.inputs, i), 32 * group + 4 * n, args.inputs.ne[0]);
        peaks = max(peaks, abs(values[n]));
    }
    const float scale = max(max(peaks.x, peaks.y), max(peaks.z, peaks.w)) / 127, inverse = scale < 1.2e-38 ? 0 : 1 / scale;

    const uint64_t row = row_of_bytes(i);
    vec2 sums = vec2(0);
    [[unroll]] for (uint part = 0; part < 2; part++) {
        uvec4 words;
        [[unroll]] for (uint n = 0; n < 4; n++) {
            const vec4 levels = roundEven(values[4 * part + n] * inverse);
            const uvec4 bytes = (uvec4(ivec4(levels)) & 0xff) << uvec4(0, 8, 16, 24);
            words[n] = bytes.x | bytes.y | bytes.z | bytes.w;
            sums[part] += dot(levels, vec4(1));
        }
        FourWords(group_of_bytes(row, group, part)).at = words;
    }
    FourFloats(group_of_bytes(row, group, 2)).at = vec4(1, sums, 0) * scale;
}
