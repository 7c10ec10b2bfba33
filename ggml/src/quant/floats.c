/* Conversions between the floating-point types. */
#include "ggml/types.h"
#include "quant/codecs.h"
#include "quant/half.h"

void decode_f32(const void *restrict src, float *restrict dst, int64_t n) {
    if (n > 0) memcpy(dst, src, (size_t)n * sizeof(float));
}

void encode_f32(const float *restrict src, void *restrict dst, int64_t n) { decode_f32(src, dst, n); }
void decode_f16(const void *restrict src, float *restrict dst, int64_t n) { ggml_fp16_to_fp32_row(src, dst, n); }
void encode_f16(const float *restrict src, void *restrict dst, int64_t n) { ggml_fp32_to_fp16_row(src, dst, n); }
void decode_bf16(const void *restrict src, float *restrict dst, int64_t n) { ggml_bf16_to_fp32_row(src, dst, n); }
void encode_bf16(const float *restrict src, void *restrict dst, int64_t n) { ggml_fp32_to_bf16_row(src, dst, n); }

float ggml_fp16_to_fp32(ggml_fp16_t value) { return f16_to_float(value); }
ggml_fp16_t ggml_fp32_to_fp16(float value) { return float_to_f16(value); }
float ggml_bf16_to_fp32(ggml_bf16_t value) { return bf16_to_float(value.bits); }
ggml_bf16_t ggml_fp32_to_bf16(float value) { return (ggml_bf16_t){float_to_bf16(value)}; }

void ggml_fp16_to_fp32_row(const ggml_fp16_t *src, float *dst, int64_t n) {
    for (int64_t i = 0; i < n; i++) dst[i] = f16_to_float(src[i]);
}

void ggml_fp32_to_fp16_row(const float *src, ggml_fp16_t *dst, int64_t n) {
    for (int64_t i = 0; i < n; i++) dst[i] = float_to_f16(src[i]);
}

void ggml_bf16_to_fp32_row(const ggml_bf16_t *src, float *dst, int64_t n) {
    for (int64_t i = 0; i < n; i++) dst[i] = bf16_to_float(src[i].bits);
}

void ggml_fp32_to_bf16_row(const float *src, ggml_bf16_t *dst, int64_t n) {
    for (int64_t i = 0; i < n; i++) dst[i].bits = float_to_bf16(src[i]);
}

void ggml_fp32_to_bf16_row_ref(const float *src, ggml_bf16_t *dst, int64_t n) { ggml_fp32_to_bf16_row(src, dst, n); }
