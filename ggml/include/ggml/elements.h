/* Single values of F32, F16, BF16, I8, I16 and I32 tensors in host memory. A getter that fails returns zero; a setter
 * that fails marks the tensor, as ggml_backend_tensor_set does. */
#ifndef GGML_ELEMENTS_H
#define GGML_ELEMENTS_H

#include "context.h"

GGML_BEGIN_DECLS

GGML_API struct ggml_tensor *ggml_new_f32(struct ggml_context *ctx, float value);
GGML_API struct ggml_tensor *ggml_new_i32(struct ggml_context *ctx, int32_t value);

/* These set every value, and return `tensor`. */
GGML_API struct ggml_tensor *ggml_set_f32(struct ggml_tensor *tensor, float value);
GGML_API struct ggml_tensor *ggml_set_i32(struct ggml_tensor *tensor, int32_t value);
GGML_API struct ggml_tensor *ggml_set_zero(struct ggml_tensor *tensor);

/* `i` counts values row by row, whatever the strides. */
GGML_API float ggml_get_f32_1d(const struct ggml_tensor *tensor, int i);
GGML_API int32_t ggml_get_i32_1d(const struct ggml_tensor *tensor, int i);
GGML_API void ggml_set_f32_1d(const struct ggml_tensor *tensor, int i, float value);
GGML_API void ggml_set_i32_1d(const struct ggml_tensor *tensor, int i, int32_t value);

GGML_API float ggml_get_f32_nd(const struct ggml_tensor *tensor, int i0, int i1, int i2, int i3);
GGML_API int32_t ggml_get_i32_nd(const struct ggml_tensor *tensor, int i0, int i1, int i2, int i3);
GGML_API void ggml_set_f32_nd(const struct ggml_tensor *tensor, int i0, int i1, int i2, int i3, float value);
GGML_API void ggml_set_i32_nd(const struct ggml_tensor *tensor, int i0, int i1, int i2, int i3, int32_t value);

/* Turns such an `i` into four indices; any of the pointers may be NULL. */
GGML_API void ggml_unravel_index(const struct ggml_tensor *tensor, int64_t i, int64_t *i0, int64_t *i1, int64_t *i2,
                                 int64_t *i3);

GGML_END_DECLS

#endif
