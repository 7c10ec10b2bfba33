/* Takes a value through the steps of args.result, and stores it. The steps' functions are constants of the pipeline. */
#include "functions.glsl"

layout(constant_id = 2) const uint N_STEPS = 0;
layout(constant_id = 3) const uint FIRST_FUNCTIONS = 0;
layout(constant_id = 4) const uint LAST_FUNCTIONS = 0;
layout(constant_id = 5) const bool IS_PLAIN = false;

float operand_at(gpu_view view, uvec4 i) {
    return IS_PLAIN ? f32_at(view, i) : load_float(address_of(view, wrapped(view, i)), view.type);
}

float apply_step(int function, gpu_step own, uvec4 i, float x) {
    if (function < GGML_UNARY_OP_COUNT) return unary(function, x);
    const float y = function < GPU_GATED || function >= VULKAN_GATED_BY ? operand_at(own.operand, i) : 0;
    switch (function) {
    case GPU_ADD: return x + y;
    case GPU_SUBTRACT: return x - y;
    case GPU_MULTIPLY: return x * y;
    case GPU_DIVIDE: return x / y;
    case GPU_AFFINE: return x * own.a + own.b;
    case GPU_CLAMP: return x < own.a ? own.a : x > own.b ? own.b : x;
    case GPU_LEAKY_RELU: return x > 0 ? x : x * own.a;
    case GPU_SQUARE: return x * x;
    case GPU_ROOT: return sqrt(x);
    case GPU_LOG: return logarithm(x);
    case GPU_SINE: return cosine_and_sine(x).y;
    case GPU_COSINE: return cosine_and_sine(x).x;
    case GPU_RAMP: return float(i.x) * own.a + own.b;
    case GPU_BAND: return float(int(i.x - i.y)) >= own.a && float(int(i.x - i.y)) <= own.b ? x : own.c;
    default: return x * unary(function - VULKAN_GATED_BY, y);
    }
}

void finish(uvec4 i, float value) {
    [[unroll]] for (uint n = 0; n < N_STEPS; n++) {
        const uint function = (n < 4 ? FIRST_FUNCTIONS : LAST_FUNCTIONS) >> n % 4 * 8 & 0xff;
        value = apply_step(int(function), args.result.steps[n], i, value);
    }
    store_float(address_of(args.result.to, i), IS_PLAIN ? GGML_TYPE_F32 : args.result.to.type, value);
}
