/* BF16 weights on the BF16 dot instruction, at twice the rate of F32. It needs inputs rounded to BF16 and has its own
 * rounding, so this is the one kernel whose bits differ from those of other CPUs. */
#include "cpu/kernels/floats.h"

void fill_bf16_dot_avx512(struct cpu_kernels *kernels);

static void round_inputs(const struct input_format *format, const float *values, int count, void *slab) {
    GGML_UNUSED(format);
    for (int i = 0; i < count; i += LANES) {
        __m256i halves;
        __asm__("vcvtneps2bf16 %1, %0" : "=v"(halves) : "v"(load_some(values + i, count - i, 0)));
        memcpy((uint16_t *)slab + i, &halves, sizeof halves);
    }
}

INLINE vfloat dot_bf16(vfloat weights, vfloat inputs, vfloat sums) {
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(inputs));
    return sums;
}

FLOAT_TYPE(bf16, round_inputs, 4, 2, load_f32, dot_bf16)

void fill_bf16_dot_avx512(struct cpu_kernels *kernels) { kernels->weights[GGML_TYPE_BF16] = bf16_kernels; }
