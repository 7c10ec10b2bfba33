/* The type table, and what is read from it. */
#include <inttypes.h>
#include <strings.h>

#include "ggml/error.h"
#include "ggml/types.h"
#include "quant/blocks.h"
#include "quant/codecs.h"

#define SCALAR(name, element, decode, encode)                                                                          \
    { name, 1, 0, sizeof(element), false, decode, encode }
#define BLOCKS(name, n_weights, block, decode, encode)                                                                 \
    { name, n_weights, 0, sizeof(block), true, decode, encode }

#define SEARCHED(name, type)                                                                                           \
    static void encode_##name(const float *restrict src, void *restrict dst, int64_t n) {                              \
        encode_by_search(GGML_TYPE_##type, src, dst, n);                                                               \
    }
SEARCHED(q4_1, Q4_1)
SEARCHED(q5_0, Q5_0)
SEARCHED(q5_1, Q5_1)
SEARCHED(q2_k, Q2_K)
SEARCHED(q3_k, Q3_K)
SEARCHED(q4_k, Q4_K)
SEARCHED(q5_k, Q5_K)
SEARCHED(q6_k, Q6_K)
SEARCHED(iq1_s, IQ1_S)
SEARCHED(iq1_m, IQ1_M)
SEARCHED(iq2_xxs, IQ2_XXS)
SEARCHED(iq2_xs, IQ2_XS)
SEARCHED(iq2_s, IQ2_S)
SEARCHED(iq3_xxs, IQ3_XXS)
SEARCHED(iq3_s, IQ3_S)
SEARCHED(iq4_nl, IQ4_NL)
SEARCHED(iq4_xs, IQ4_XS)
SEARCHED(mxfp4, MXFP4)
SEARCHED(nvfp4, NVFP4)
SEARCHED(tq1_0, TQ1_0)
SEARCHED(tq2_0, TQ2_0)
SEARCHED(q1_0, Q1_0)

static const struct ggml_type_traits types[GGML_TYPE_COUNT] = {
    [GGML_TYPE_F32] = SCALAR("f32", float, decode_f32, encode_f32),
    [GGML_TYPE_F16] = SCALAR("f16", ggml_fp16_t, decode_f16, encode_f16),
    [GGML_TYPE_BF16] = SCALAR("bf16", ggml_bf16_t, decode_bf16, encode_bf16),
    [GGML_TYPE_F64] = SCALAR("f64", double, NULL, NULL),
    [GGML_TYPE_I8] = SCALAR("i8", int8_t, NULL, NULL),
    [GGML_TYPE_I16] = SCALAR("i16", int16_t, NULL, NULL),
    [GGML_TYPE_I32] = SCALAR("i32", int32_t, NULL, NULL),
    [GGML_TYPE_I64] = SCALAR("i64", int64_t, NULL, NULL),
    [GGML_TYPE_Q4_0] = BLOCKS("q4_0", SMALL_BLOCK, struct block_q4_0, decode_q4_0, encode_q4_0),
    [GGML_TYPE_Q4_1] = BLOCKS("q4_1", SMALL_BLOCK, struct block_q4_1, decode_q4_1, encode_q4_1),
    [GGML_TYPE_Q5_0] = BLOCKS("q5_0", SMALL_BLOCK, struct block_q5_0, decode_q5_0, encode_q5_0),
    [GGML_TYPE_Q5_1] = BLOCKS("q5_1", SMALL_BLOCK, struct block_q5_1, decode_q5_1, encode_q5_1),
    [GGML_TYPE_Q8_0] = BLOCKS("q8_0", SMALL_BLOCK, struct block_q8_0, decode_q8_0, encode_q8_0),
    [GGML_TYPE_Q8_1] = BLOCKS("q8_1", SMALL_BLOCK, struct block_q8_1, NULL, NULL),
    [GGML_TYPE_Q2_K] = BLOCKS("q2_K", SUPER_BLOCK, struct block_q2_k, decode_q2_k, encode_q2_k),
    [GGML_TYPE_Q3_K] = BLOCKS("q3_K", SUPER_BLOCK, struct block_q3_k, decode_q3_k, encode_q3_k),
    [GGML_TYPE_Q4_K] = BLOCKS("q4_K", SUPER_BLOCK, struct block_q4_k, decode_q4_k, encode_q4_k),
    [GGML_TYPE_Q5_K] = BLOCKS("q5_K", SUPER_BLOCK, struct block_q5_k, decode_q5_k, encode_q5_k),
    [GGML_TYPE_Q6_K] = BLOCKS("q6_K", SUPER_BLOCK, struct block_q6_k, decode_q6_k, encode_q6_k),
    [GGML_TYPE_Q8_K] = BLOCKS("q8_K", SUPER_BLOCK, struct block_q8_k, NULL, NULL),
    [GGML_TYPE_IQ1_S] = BLOCKS("iq1_s", SUPER_BLOCK, struct block_iq1_s, decode_iq1_s, encode_iq1_s),
    [GGML_TYPE_IQ1_M] = BLOCKS("iq1_m", SUPER_BLOCK, struct block_iq1_m, decode_iq1_m, encode_iq1_m),
    [GGML_TYPE_IQ2_XXS] = BLOCKS("iq2_xxs", SUPER_BLOCK, struct block_iq2_xxs, decode_iq2_xxs, encode_iq2_xxs),
    [GGML_TYPE_IQ2_XS] = BLOCKS("iq2_xs", SUPER_BLOCK, struct block_iq2_xs, decode_iq2_xs, encode_iq2_xs),
    [GGML_TYPE_IQ2_S] = BLOCKS("iq2_s", SUPER_BLOCK, struct block_iq2_s, decode_iq2_s, encode_iq2_s),
    [GGML_TYPE_IQ3_XXS] = BLOCKS("iq3_xxs", SUPER_BLOCK, struct block_iq3_xxs, decode_iq3_xxs, encode_iq3_xxs),
    [GGML_TYPE_IQ3_S] = BLOCKS("iq3_s", SUPER_BLOCK, struct block_iq3_s, decode_iq3_s, encode_iq3_s),
    [GGML_TYPE_IQ4_NL] = BLOCKS("iq4_nl", SMALL_BLOCK, struct block_iq4_nl, decode_iq4_nl, encode_iq4_nl),
    [GGML_TYPE_IQ4_XS] = BLOCKS("iq4_xs", SUPER_BLOCK, struct block_iq4_xs, decode_iq4_xs, encode_iq4_xs),
    [GGML_TYPE_MXFP4] = BLOCKS("mxfp4", SMALL_BLOCK, struct block_mxfp4, decode_mxfp4, encode_mxfp4),
    [GGML_TYPE_NVFP4] = BLOCKS("nvfp4", NVFP4_BLOCK, struct block_nvfp4, decode_nvfp4, encode_nvfp4),
    [GGML_TYPE_TQ1_0] = BLOCKS("tq1_0", SUPER_BLOCK, struct block_tq1_0, decode_tq1_0, encode_tq1_0),
    [GGML_TYPE_TQ2_0] = BLOCKS("tq2_0", SUPER_BLOCK, struct block_tq2_0, decode_tq2_0, encode_tq2_0),
    [GGML_TYPE_Q1_0] = BLOCKS("q1_0", Q1_0_BLOCK, struct block_q1_0, decode_q1_0, encode_q1_0),
};

static const struct {
    enum ggml_ftype file_type;
    enum ggml_type type;
} file_types[] = {
    {GGML_FTYPE_ALL_F32, GGML_TYPE_F32},
    {GGML_FTYPE_MOSTLY_F16, GGML_TYPE_F16},
    {GGML_FTYPE_MOSTLY_BF16, GGML_TYPE_BF16},
    {GGML_FTYPE_MOSTLY_Q4_0, GGML_TYPE_Q4_0},
    {GGML_FTYPE_MOSTLY_Q4_1, GGML_TYPE_Q4_1},
    {GGML_FTYPE_MOSTLY_Q5_0, GGML_TYPE_Q5_0},
    {GGML_FTYPE_MOSTLY_Q5_1, GGML_TYPE_Q5_1},
    {GGML_FTYPE_MOSTLY_Q8_0, GGML_TYPE_Q8_0},
    {GGML_FTYPE_MOSTLY_Q2_K, GGML_TYPE_Q2_K},
    {GGML_FTYPE_MOSTLY_Q3_K, GGML_TYPE_Q3_K},
    {GGML_FTYPE_MOSTLY_Q4_K, GGML_TYPE_Q4_K},
    {GGML_FTYPE_MOSTLY_Q5_K, GGML_TYPE_Q5_K},
    {GGML_FTYPE_MOSTLY_Q6_K, GGML_TYPE_Q6_K},
    {GGML_FTYPE_MOSTLY_IQ1_S, GGML_TYPE_IQ1_S},
    {GGML_FTYPE_MOSTLY_IQ1_M, GGML_TYPE_IQ1_M},
    {GGML_FTYPE_MOSTLY_IQ2_XXS, GGML_TYPE_IQ2_XXS},
    {GGML_FTYPE_MOSTLY_IQ2_XS, GGML_TYPE_IQ2_XS},
    {GGML_FTYPE_MOSTLY_IQ2_S, GGML_TYPE_IQ2_S},
    {GGML_FTYPE_MOSTLY_IQ3_XXS, GGML_TYPE_IQ3_XXS},
    {GGML_FTYPE_MOSTLY_IQ3_S, GGML_TYPE_IQ3_S},
    {GGML_FTYPE_MOSTLY_IQ4_NL, GGML_TYPE_IQ4_NL},
    {GGML_FTYPE_MOSTLY_IQ4_XS, GGML_TYPE_IQ4_XS},
    {GGML_FTYPE_MOSTLY_MXFP4, GGML_TYPE_MXFP4},
    {GGML_FTYPE_MOSTLY_NVFP4, GGML_TYPE_NVFP4},
    {GGML_FTYPE_MOSTLY_Q1_0, GGML_TYPE_Q1_0},
};

const struct ggml_type_traits *ggml_get_type_traits(enum ggml_type type) {
    static const struct ggml_type_traits unknown = {.type_name = "unknown"};
    return (unsigned)type < GGML_TYPE_COUNT && types[type].type_name ? &types[type] : &unknown;
}

const char *ggml_type_name(enum ggml_type type) { return ggml_get_type_traits(type)->type_name; }
int64_t ggml_blck_size(enum ggml_type type) { return ggml_get_type_traits(type)->blck_size; }
size_t ggml_type_size(enum ggml_type type) { return ggml_get_type_traits(type)->type_size; }
bool ggml_is_quantized(enum ggml_type type) { return ggml_get_type_traits(type)->is_quantized; }

size_t ggml_row_size(enum ggml_type type, int64_t ne) {
    const struct ggml_type_traits *traits = ggml_get_type_traits(type);
    size_t size = 0;
    if (traits->blck_size == 0) {
        ggml_set_error(GGML_ERROR_INVALID, "unknown element type %d", (int)type);
    } else if (ne < 0 || ne % traits->blck_size != 0) {
        ggml_set_error(GGML_ERROR_INVALID, "a row of %" PRId64 " values is not whole %s blocks of %" PRId64, ne,
                       traits->type_name, traits->blck_size);
    } else if (__builtin_mul_overflow(ne / traits->blck_size, traits->type_size, &size)) {
        ggml_set_error(GGML_ERROR_LIMIT, "a row of %" PRId64 " values is too large", ne);
        return 0;
    }
    return size;
}

enum ggml_type ggml_type_from_name(const char *name) {
    for (enum ggml_type type = 0; name && type < GGML_TYPE_COUNT; type++) {
        if (types[type].type_name && strcasecmp(types[type].type_name, name) == 0) return type;
    }
    ggml_set_error(GGML_ERROR_INVALID, "unknown element type '%s'", name ? name : "");
    return GGML_TYPE_COUNT;
}

enum ggml_type ggml_ftype_to_ggml_type(enum ggml_ftype ftype) {
    for (size_t i = 0; i < GGML_COUNTOF(file_types); i++) {
        if (file_types[i].file_type == ftype) return file_types[i].type;
    }
    ggml_set_error(GGML_ERROR_INVALID, "file type %d has no single element type", (int)ftype);
    return GGML_TYPE_COUNT;
}
