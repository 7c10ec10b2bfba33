/* F32, F16 and BF16 weights. Inputs stay F32. */
#include "cpu/kernels/floats.h"

static void copy_inputs(const struct input_format *format, const float *values, int count, void *slab) {
    GGML_UNUSED(format);
    memcpy(slab, values, count * sizeof *values);
}

INLINE vfloat load_bf16(const void *units) { return (vfloat)(load_u16(units) << 16); }

FLOAT_TYPE(f32, copy_inputs, 4, 1, load_f32, fused)
FLOAT_TYPE(f16, copy_inputs, 2, 1, load_f16, fused)
FLOAT_TYPE(bf16, copy_inputs, 2, 1, load_bf16, fused)

void FOR_ISA(fill_float_weights)(struct cpu_kernels *kernels) {
    kernels->weights[GGML_TYPE_F32] = f32_kernels;
    kernels->weights[GGML_TYPE_F16] = f16_kernels;
    kernels->weights[GGML_TYPE_BF16] = bf16_kernels;
}
