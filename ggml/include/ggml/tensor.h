/* Tensors: four dimensions with byte strides. Every function here accepts NULL, and then returns zero. */
#ifndef GGML_TENSOR_H
#define GGML_TENSOR_H

#include "op_kinds.h"
#include "types.h"

GGML_BEGIN_DECLS

#define GGML_MAX_DIMS 4
#define GGML_MAX_SRC 10
#define GGML_MAX_OP_PARAMS 64
#define GGML_MAX_NAME 64

enum ggml_tensor_flag {
    GGML_TENSOR_FLAG_INPUT = 1,
    GGML_TENSOR_FLAG_OUTPUT = 2,
    GGML_TENSOR_FLAG_PARAM = 4,
    GGML_TENSOR_FLAG_LOSS = 8,
    GGML_TENSOR_FLAG_COMPUTE = 16, /* is a node of some graph */
};

struct ggml_tensor {
    enum ggml_type type;
    struct ggml_backend_buffer *buffer; /* NULL if the data is the context's or the caller's */
    int64_t ne[GGML_MAX_DIMS];          /* sizes; ne[0] is the length of a row */
    size_t nb[GGML_MAX_DIMS];           /* strides in bytes; nb[0] steps over one block of the type */
    enum ggml_op op;
    int32_t op_params[GGML_MAX_OP_PARAMS / sizeof(int32_t)];
    int32_t flags;
    struct ggml_tensor *src[GGML_MAX_SRC]; /* the op's operands; an optional one may leave a gap */
    struct ggml_tensor *view_src;          /* the tensor that owns a view's memory; never itself a view */
    size_t view_offs;
    void *data;
    char name[GGML_MAX_NAME];
    void *extra; /* the buffer's own */
    char padding[8];
};

#define GGML_TENSOR_SIZE sizeof(struct ggml_tensor)

/* For custom ops: GGML_TENSOR_LOCALS(int64_t, ne, t, ne) declares ne0 to ne3, which are 0 if `t` is NULL. */
#define GGML_TENSOR_LOCAL(type, prefix, tensor, array, i)                                                              \
    __attribute__((unused)) const type prefix##i = (tensor) ? (tensor)->array[i] : 0;
#define GGML_TENSOR_LOCALS_1(...) GGML_TENSOR_LOCAL(__VA_ARGS__, 0)
#define GGML_TENSOR_LOCALS_2(...) GGML_TENSOR_LOCALS_1(__VA_ARGS__) GGML_TENSOR_LOCAL(__VA_ARGS__, 1)
#define GGML_TENSOR_LOCALS_3(...) GGML_TENSOR_LOCALS_2(__VA_ARGS__) GGML_TENSOR_LOCAL(__VA_ARGS__, 2)
#define GGML_TENSOR_LOCALS(...) GGML_TENSOR_LOCALS_3(__VA_ARGS__) GGML_TENSOR_LOCAL(__VA_ARGS__, 3)

/* The sizes and strides of the variables `dst` (ne0, nb0, ...), `src0` (ne00, nb00, ...), `src1` and `src2`. */
#define GGML_TENSOR_SHAPE_LOCALS(i, tensor)                                                                            \
    GGML_TENSOR_LOCALS(int64_t, ne##i, tensor, ne) GGML_TENSOR_LOCALS(size_t, nb##i, tensor, nb)
#define GGML_TENSOR_UNARY_OP_LOCALS GGML_TENSOR_SHAPE_LOCALS(, dst) GGML_TENSOR_SHAPE_LOCALS(0, src0)
#define GGML_TENSOR_BINARY_OP_LOCALS GGML_TENSOR_UNARY_OP_LOCALS GGML_TENSOR_SHAPE_LOCALS(1, src1)
#define GGML_TENSOR_TERNARY_OP_LOCALS GGML_TENSOR_BINARY_OP_LOCALS GGML_TENSOR_SHAPE_LOCALS(2, src2)
#define GGML_TENSOR_BINARY_OP_LOCALS01 GGML_TENSOR_SHAPE_LOCALS(0, src0) GGML_TENSOR_SHAPE_LOCALS(1, src1)

/* Sizes */

GGML_API int64_t ggml_nelements(const struct ggml_tensor *tensor);
GGML_API int64_t ggml_nrows(const struct ggml_tensor *tensor);
GGML_API size_t ggml_element_size(const struct ggml_tensor *tensor);
/* The dimensions up to the last whose size is not one; at least 1. */
GGML_API int ggml_n_dims(const struct ggml_tensor *tensor);
/* From the first byte to the last, gaps included. */
GGML_API size_t ggml_nbytes(const struct ggml_tensor *tensor);
GGML_API size_t ggml_nbytes_pad(const struct ggml_tensor *tensor);

/* Shapes */

GGML_API bool ggml_is_empty(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_scalar(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_vector(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_matrix(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_3d(const struct ggml_tensor *tensor);
GGML_API bool ggml_are_same_shape(const struct ggml_tensor *a, const struct ggml_tensor *b);
/* Whether whole copies of `part` fill the shape of `whole`. */
GGML_API bool ggml_can_repeat(const struct ggml_tensor *part, const struct ggml_tensor *whole);

/* Layouts */

GGML_API bool ggml_is_view(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_transposed(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_permuted(const struct ggml_tensor *tensor);
GGML_API bool ggml_are_same_stride(const struct ggml_tensor *a, const struct ggml_tensor *b);
GGML_API bool ggml_is_contiguous(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_contiguous_rows(const struct ggml_tensor *tensor);
/* Contiguous, except that dimensions 1 to N may have any stride. */
GGML_API bool ggml_is_contiguous_0(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_contiguous_1(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_contiguous_2(const struct ggml_tensor *tensor);
/* Whether the values of dimension 2 lie next to each other, then those of 0, then those of 1. */
GGML_API bool ggml_is_contiguous_channels(const struct ggml_tensor *tensor);
/* Without gaps, in any order of dimensions. */
GGML_API bool ggml_is_contiguously_allocated(const struct ggml_tensor *tensor);

/* Names, which are cut to GGML_MAX_NAME - 1 bytes. The setters return `tensor`. */

GGML_API const char *ggml_get_name(const struct ggml_tensor *tensor);
GGML_API struct ggml_tensor *ggml_set_name(struct ggml_tensor *tensor, const char *name);
GGML_API struct ggml_tensor *ggml_format_name(struct ggml_tensor *tensor, const char *format, ...)
    GGML_ATTRIBUTE_FORMAT(2, 3);

/* Roles. A graph allocator never reuses the memory of an input or an output. */

GGML_API void ggml_set_input(struct ggml_tensor *tensor);
GGML_API void ggml_set_output(struct ggml_tensor *tensor);

/* The op. ggml_op_desc names it, or its function if it is a unary op or a gated unit. */

GGML_API const char *ggml_op_desc(const struct ggml_tensor *tensor);
GGML_API enum ggml_unary_op ggml_get_unary_op(const struct ggml_tensor *tensor);
GGML_API enum ggml_glu_op ggml_get_glu_op(const struct ggml_tensor *tensor);
/* A formula such as "x+y" for the ops of arithmetic, and otherwise the op's name. */
GGML_API const char *ggml_op_symbol(enum ggml_op op);

GGML_API void *ggml_get_data(const struct ggml_tensor *tensor);
GGML_API float *ggml_get_data_f32(const struct ggml_tensor *tensor);

GGML_END_DECLS

#endif
