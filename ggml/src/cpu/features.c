#include "cpu/kernels.h"
#include "ggml.h"

#include <string.h>

#define X86 "avx2 avx_vnni avx512"
#define ARM "neon i8mm"

/* A feature, and the instruction sets that use it. */
#define FEATURE(name, users)                                                                                           \
    int ggml_cpu_has_##name(void) { return strstr(users, ggml_cpu_isa_name()) != NULL; }

FEATURE(sse3, X86)
FEATURE(ssse3, X86)
FEATURE(avx, X86)
FEATURE(avx2, X86)
FEATURE(f16c, X86)
FEATURE(fma, X86)
FEATURE(avx_vnni, "avx_vnni")
FEATURE(avx512, "avx512")
FEATURE(avx512_vnni, "avx512")
FEATURE(neon, ARM)
FEATURE(arm_fma, ARM)
FEATURE(dotprod, ARM)
FEATURE(matmul_int8, "i8mm")
FEATURE(bmi2, "")
FEATURE(avx512_vbmi, "")
FEATURE(amx_int8, "")
FEATURE(fp16_va, "")
FEATURE(sve, "")
FEATURE(sme, "")
FEATURE(riscv_v, "")
FEATURE(vsx, "")
FEATURE(vxe, "")
FEATURE(wasm_simd, "")
FEATURE(llamafile, "")

/* Its dot product takes two values at a time. */
int ggml_cpu_has_avx512_bf16(void) { return cpu_kernels()->weights[GGML_TYPE_BF16].unit == 2 * sizeof(ggml_bf16_t); }

int ggml_cpu_get_sve_cnt(void) { return 0; }
int ggml_cpu_get_rvv_vlen(void) { return 0; }

void ggml_cpu_fp32_to_fp32(const float *src, float *dst, int64_t n) { memmove(dst, src, n * sizeof *src); }
void ggml_cpu_fp32_to_fp16(const float *src, ggml_fp16_t *dst, int64_t n) { ggml_fp32_to_fp16_row(src, dst, n); }
void ggml_cpu_fp32_to_bf16(const float *src, ggml_bf16_t *dst, int64_t n) { ggml_fp32_to_bf16_row(src, dst, n); }
void ggml_cpu_bf16_to_fp32(const ggml_bf16_t *src, float *dst, int64_t n) { ggml_bf16_to_fp32_row(src, dst, n); }
void ggml_cpu_fp16_to_fp32(const ggml_fp16_t *src, float *dst, int64_t n) {
    cpu_kernels()->widen[GGML_TYPE_F16](src, dst, n);
}
