/* The row decoders and encoders behind the type table. `n` counts values, and is a whole number of blocks. */
#pragma once

#include "ggml/types.h"

typedef void row_decoder(const void *restrict src, float *restrict dst, int64_t n);
typedef void row_encoder(const float *restrict src, void *restrict dst, int64_t n);

row_decoder decode_f32, decode_f16, decode_bf16;
row_encoder encode_f32, encode_f16, encode_bf16;

row_decoder decode_q4_0, decode_q4_1, decode_q5_0, decode_q5_1, decode_q8_0;
row_decoder decode_q2_k, decode_q3_k, decode_q4_k, decode_q5_k, decode_q6_k;
row_decoder decode_iq4_nl, decode_iq4_xs, decode_mxfp4, decode_nvfp4;
row_decoder decode_iq1_s, decode_iq1_m, decode_iq2_xxs, decode_iq2_xs, decode_iq2_s, decode_iq3_xxs, decode_iq3_s;
row_decoder decode_tq1_0, decode_tq2_0, decode_q1_0;

/* These two also fill the KV cache, so they only round. The other block types search for their scales. */
row_encoder encode_q4_0, encode_q8_0;
void encode_by_search(enum ggml_type type, const float *src, void *dst, int64_t n);
