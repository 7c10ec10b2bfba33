/* Element types, and conversion between them and float. A quantized type stores each row as whole blocks of values. */
#ifndef GGML_TYPES_H
#define GGML_TYPES_H

#include "macros.h"

GGML_BEGIN_DECLS

/* The revision of the block layouts, as recorded in general.quantization_version. */
#define GGML_QNT_VERSION 2
#define GGML_QNT_VERSION_FACTOR 1000

/* Files store these numbers. The gaps belong to withdrawn types. */
enum ggml_type {
    GGML_TYPE_F32 = 0,
    GGML_TYPE_F16 = 1,
    GGML_TYPE_Q4_0 = 2,
    GGML_TYPE_Q4_1 = 3,
    GGML_TYPE_Q5_0 = 6,
    GGML_TYPE_Q5_1 = 7,
    GGML_TYPE_Q8_0 = 8,
    GGML_TYPE_Q8_1 = 9,
    GGML_TYPE_Q2_K = 10,
    GGML_TYPE_Q3_K = 11,
    GGML_TYPE_Q4_K = 12,
    GGML_TYPE_Q5_K = 13,
    GGML_TYPE_Q6_K = 14,
    GGML_TYPE_Q8_K = 15,
    GGML_TYPE_IQ2_XXS = 16,
    GGML_TYPE_IQ2_XS = 17,
    GGML_TYPE_IQ3_XXS = 18,
    GGML_TYPE_IQ1_S = 19,
    GGML_TYPE_IQ4_NL = 20,
    GGML_TYPE_IQ3_S = 21,
    GGML_TYPE_IQ2_S = 22,
    GGML_TYPE_IQ4_XS = 23,
    GGML_TYPE_I8 = 24,
    GGML_TYPE_I16 = 25,
    GGML_TYPE_I32 = 26,
    GGML_TYPE_I64 = 27,
    GGML_TYPE_F64 = 28,
    GGML_TYPE_IQ1_M = 29,
    GGML_TYPE_BF16 = 30,
    GGML_TYPE_TQ1_0 = 34,
    GGML_TYPE_TQ2_0 = 35,
    GGML_TYPE_MXFP4 = 39,
    GGML_TYPE_NVFP4 = 40,
    GGML_TYPE_Q1_0 = 41,
    GGML_TYPE_COUNT = 42,
};

/* The type of most of a file's tensors. */
enum ggml_ftype {
    GGML_FTYPE_UNKNOWN = -1,
    GGML_FTYPE_ALL_F32 = 0,
    GGML_FTYPE_MOSTLY_F16 = 1,
    GGML_FTYPE_MOSTLY_Q4_0 = 2,
    GGML_FTYPE_MOSTLY_Q4_1 = 3,
    GGML_FTYPE_MOSTLY_Q4_1_SOME_F16 = 4,
    GGML_FTYPE_MOSTLY_Q8_0 = 7,
    GGML_FTYPE_MOSTLY_Q5_0 = 8,
    GGML_FTYPE_MOSTLY_Q5_1 = 9,
    GGML_FTYPE_MOSTLY_Q2_K = 10,
    GGML_FTYPE_MOSTLY_Q3_K = 11,
    GGML_FTYPE_MOSTLY_Q4_K = 12,
    GGML_FTYPE_MOSTLY_Q5_K = 13,
    GGML_FTYPE_MOSTLY_Q6_K = 14,
    GGML_FTYPE_MOSTLY_IQ2_XXS = 15,
    GGML_FTYPE_MOSTLY_IQ2_XS = 16,
    GGML_FTYPE_MOSTLY_IQ3_XXS = 17,
    GGML_FTYPE_MOSTLY_IQ1_S = 18,
    GGML_FTYPE_MOSTLY_IQ4_NL = 19,
    GGML_FTYPE_MOSTLY_IQ3_S = 20,
    GGML_FTYPE_MOSTLY_IQ2_S = 21,
    GGML_FTYPE_MOSTLY_IQ4_XS = 22,
    GGML_FTYPE_MOSTLY_IQ1_M = 23,
    GGML_FTYPE_MOSTLY_BF16 = 24,
    GGML_FTYPE_MOSTLY_MXFP4 = 25,
    GGML_FTYPE_MOSTLY_NVFP4 = 26,
    GGML_FTYPE_MOSTLY_Q1_0 = 27,
};

/* For a number that is no type, sizes are zero and the name is "unknown". */
GGML_API const char *ggml_type_name(enum ggml_type type);
GGML_API int64_t ggml_blck_size(enum ggml_type type); /* values in a block */
GGML_API size_t ggml_type_size(enum ggml_type type);  /* bytes in a block */
GGML_API bool ggml_is_quantized(enum ggml_type type);

/* The bytes that hold `ne` values. Returns 0 and records an error unless they are whole blocks. */
GGML_API size_t ggml_row_size(enum ggml_type type, int64_t ne);

/* Both return GGML_TYPE_COUNT and record an error if there is no such type. Names match in either case. */
GGML_API enum ggml_type ggml_type_from_name(const char *name);
GGML_API enum ggml_type ggml_ftype_to_ggml_type(enum ggml_ftype ftype);

/* Both convert `k` values, which must be whole blocks. */
typedef void (*ggml_to_float_t)(const void *GGML_RESTRICT x, float *GGML_RESTRICT y, int64_t k);
typedef void (*ggml_from_float_t)(const float *GGML_RESTRICT x, void *GGML_RESTRICT y, int64_t k);

struct ggml_type_traits {
    const char *type_name;
    int64_t blck_size;
    int64_t blck_size_interleave; /* always 0 */
    size_t type_size;
    bool is_quantized;
    ggml_to_float_t to_float;         /* NULL for the integers, F64, Q8_1 and Q8_K */
    ggml_from_float_t from_float_ref; /* likewise; for Q8_0 and Q4_0 it rounds without searching for scales */
};

/* Never NULL: a number that is no type gets a row with sizes of zero. */
GGML_API const struct ggml_type_traits *ggml_get_type_traits(enum ggml_type type);

/* Fails unless the bytes are whole blocks of the type, and every value that they hold is finite. */
GGML_API bool ggml_validate_row_data(enum ggml_type type, const void *data, size_t nbytes);

/* Encodes `nrows` rows of `n_per_row` values. `start` counts the values to skip, in both `src` and `dst`, and must be
 * whole rows. Returns the bytes written, or 0 on failure. Any number of threads may call it.
 * Without `imatrix` this is from_float_ref, and with it ggml_quantize_rows. */
GGML_API size_t ggml_quantize_chunk(enum ggml_type type, const float *src, void *dst, int64_t start, int64_t nrows,
                                    int64_t n_per_row, const float *imatrix);

/* Whether a type is too coarse to be of use without importances. Its encoder works all the same. */
GGML_API bool ggml_quantize_requires_imatrix(enum ggml_type type);

/* Encodes rows with the least error that a search finds. It is fastest on multiples of 16 rows. A row's result depends
 * neither on the other rows nor on the CPU, and is finite. Returns the bytes written, or 0 on failure.
 * `importance`, unless NULL, has the mean squared input of each column. `feedback`, unless NULL, replaces it. */
GGML_API size_t ggml_quantize_rows(enum ggml_type type, const float *src, void *dst, int64_t nrows, int64_t n_per_row,
                                   const float *importance, const float *feedback);

/* A covariance relates only the columns within each span of this many, which bounds its size and the work on it. It has
 * a row for each column, of min(n_per_row, GGML_COVARIANCE_SPAN) numbers: the mean products of that column's input with
 * those of its span, from the span's first up to its own. The rest of a row is not read. */
#define GGML_COVARIANCE_SPAN 1024

/* Turns a covariance, in place, into the `feedback` with which later columns make up for the rounding of earlier ones.
 * Each variance first grows by the fraction `damping`, such as 0.4, of itself and of an eighth of the typical one.
 * Fails unless that is positive definite. */
GGML_API bool ggml_quantize_prepare_feedback(float *covariance, int64_t n_per_row, float damping);

/* Converts `size` bytes of elements between little- and big-endian. In a block that reverses only the floats. */
GGML_API void ggml_swap_byte_order(enum ggml_type type, void *data, size_t size);

/* The encoders need no set-up, so these two have no effect. */
GGML_API void ggml_quantize_init(enum ggml_type type);
GGML_API void ggml_quantize_free(void);

/* 16-bit floats. Widening is exact; narrowing rounds to nearest, ties to even. */
typedef uint16_t ggml_fp16_t;
typedef struct {
    uint16_t bits;
} ggml_bf16_t;

GGML_API float ggml_fp16_to_fp32(ggml_fp16_t value);
GGML_API ggml_fp16_t ggml_fp32_to_fp16(float value);
GGML_API void ggml_fp16_to_fp32_row(const ggml_fp16_t *src, float *dst, int64_t n);
GGML_API void ggml_fp32_to_fp16_row(const float *src, ggml_fp16_t *dst, int64_t n);

GGML_API float ggml_bf16_to_fp32(ggml_bf16_t value);
GGML_API ggml_bf16_t ggml_fp32_to_bf16(float value);
GGML_API void ggml_bf16_to_fp32_row(const ggml_bf16_t *src, float *dst, int64_t n);
GGML_API void ggml_fp32_to_bf16_row(const float *src, ggml_bf16_t *dst, int64_t n);
GGML_API void ggml_fp32_to_bf16_row_ref(const float *src, ggml_bf16_t *dst, int64_t n); /* the same function */

GGML_END_DECLS

#endif
