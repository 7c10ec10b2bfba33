/* What the CPU backend uses of the processor, and its conversions. */
#ifndef GGML_FEATURES_H
#define GGML_FEATURES_H

#include "types.h"

GGML_BEGIN_DECLS

/* Each returns 1 if the chosen kernels use the feature, and otherwise 0. */
GGML_API int ggml_cpu_has_amx_int8(void);
GGML_API int ggml_cpu_has_arm_fma(void);
GGML_API int ggml_cpu_has_avx(void);
GGML_API int ggml_cpu_has_avx2(void);
GGML_API int ggml_cpu_has_avx512(void);
GGML_API int ggml_cpu_has_avx512_bf16(void);
GGML_API int ggml_cpu_has_avx512_vbmi(void);
GGML_API int ggml_cpu_has_avx512_vnni(void);
GGML_API int ggml_cpu_has_avx_vnni(void);
GGML_API int ggml_cpu_has_bmi2(void);
GGML_API int ggml_cpu_has_dotprod(void);
GGML_API int ggml_cpu_has_f16c(void);
GGML_API int ggml_cpu_has_fma(void);
GGML_API int ggml_cpu_has_fp16_va(void);
GGML_API int ggml_cpu_has_llamafile(void);
GGML_API int ggml_cpu_has_matmul_int8(void);
GGML_API int ggml_cpu_has_neon(void);
GGML_API int ggml_cpu_has_riscv_v(void);
GGML_API int ggml_cpu_has_sme(void);
GGML_API int ggml_cpu_has_sse3(void);
GGML_API int ggml_cpu_has_ssse3(void);
GGML_API int ggml_cpu_has_sve(void);
GGML_API int ggml_cpu_has_vsx(void);
GGML_API int ggml_cpu_has_vxe(void);
GGML_API int ggml_cpu_has_wasm_simd(void);

/* The lengths of SVE and RVV vectors: 0, as no kernel uses them. */
GGML_API int ggml_cpu_get_sve_cnt(void);
GGML_API int ggml_cpu_get_rvv_vlen(void);

/* Convert `n` values. Integers are rounded toward zero, and saturate. */
GGML_API void ggml_cpu_fp32_to_fp32(const float *src, float *dst, int64_t n);
GGML_API void ggml_cpu_fp32_to_i32(const float *src, int32_t *dst, int64_t n);
GGML_API void ggml_cpu_fp32_to_fp16(const float *src, ggml_fp16_t *dst, int64_t n);
GGML_API void ggml_cpu_fp16_to_fp32(const ggml_fp16_t *src, float *dst, int64_t n);
GGML_API void ggml_cpu_fp32_to_bf16(const float *src, ggml_bf16_t *dst, int64_t n);
GGML_API void ggml_cpu_bf16_to_fp32(const ggml_bf16_t *src, float *dst, int64_t n);

GGML_END_DECLS

#endif
