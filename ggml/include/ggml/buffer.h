/* Buffers: the memory that a backend computes on. A buffer type makes buffers, and lives as long as the process. */
#ifndef GGML_BUFFER_H
#define GGML_BUFFER_H

#include "base.h"
#include "tensor.h"

GGML_BEGIN_DECLS

typedef struct ggml_backend_buffer_type *ggml_backend_buffer_type_t;
typedef struct ggml_backend_buffer *ggml_backend_buffer_t;
typedef struct ggml_backend_device *ggml_backend_dev_t;

/* Buffer types */

GGML_API const char *ggml_backend_buft_name(ggml_backend_buffer_type_t buft);
GGML_API ggml_backend_dev_t ggml_backend_buft_get_device(ggml_backend_buffer_type_t buft);
GGML_API ggml_backend_buffer_t ggml_backend_buft_alloc_buffer(ggml_backend_buffer_type_t buft, size_t size);
GGML_API size_t ggml_backend_buft_get_alignment(ggml_backend_buffer_type_t buft);
GGML_API size_t ggml_backend_buft_get_max_size(ggml_backend_buffer_type_t buft);
GGML_API size_t ggml_backend_buft_get_alloc_size(ggml_backend_buffer_type_t buft, const struct ggml_tensor *tensor);
/* Whether the program may use a tensor's `data` directly, in the usual layout. */
GGML_API bool ggml_backend_buft_is_host(ggml_backend_buffer_type_t buft);

/* Plain host memory. It starts zeroed, and a page takes up no memory until it is written. */
GGML_API ggml_backend_buffer_type_t ggml_backend_cpu_buffer_type(void);

/* Wraps the caller's memory, such as a mapped file, which must outlive the buffer. */
GGML_API ggml_backend_buffer_t ggml_backend_cpu_buffer_from_ptr(void *ptr, size_t size);

/* Buffers */

enum ggml_backend_buffer_usage {
    GGML_BACKEND_BUFFER_USAGE_ANY = 0,
    GGML_BACKEND_BUFFER_USAGE_WEIGHTS = 1,
    GGML_BACKEND_BUFFER_USAGE_COMPUTE = 2, /* of graph allocators: only inputs and outputs are sure to hold values */
};

GGML_API void ggml_backend_buffer_free(ggml_backend_buffer_t buffer);
GGML_API ggml_backend_buffer_type_t ggml_backend_buffer_get_type(ggml_backend_buffer_t buffer);
GGML_API const char *ggml_backend_buffer_name(ggml_backend_buffer_t buffer);
GGML_API void *ggml_backend_buffer_get_base(ggml_backend_buffer_t buffer);
GGML_API size_t ggml_backend_buffer_get_size(ggml_backend_buffer_t buffer);
GGML_API size_t ggml_backend_buffer_get_alignment(ggml_backend_buffer_t buffer);
GGML_API size_t ggml_backend_buffer_get_max_size(ggml_backend_buffer_t buffer);
GGML_API size_t ggml_backend_buffer_get_alloc_size(ggml_backend_buffer_t buffer, const struct ggml_tensor *tensor);
GGML_API bool ggml_backend_buffer_is_host(ggml_backend_buffer_t buffer);
GGML_API void ggml_backend_buffer_clear(ggml_backend_buffer_t buffer, uint8_t value);
GGML_API void ggml_backend_buffer_set_usage(ggml_backend_buffer_t buffer, enum ggml_backend_buffer_usage usage);
GGML_API enum ggml_backend_buffer_usage ggml_backend_buffer_get_usage(ggml_backend_buffer_t buffer);
/* Has no effect: no buffer remembers the tensors that were placed in it, so new ones may take their places. */
GGML_API void ggml_backend_buffer_reset(ggml_backend_buffer_t buffer);

/* Placing tensors by hand; ggml/alloc.h does it for you. */

GGML_API enum ggml_status ggml_backend_tensor_alloc(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor,
                                                    void *addr);
/* Points a view into its source, once that has memory. */
GGML_API enum ggml_status ggml_backend_view_init(struct ggml_tensor *tensor);
GGML_API enum ggml_status ggml_backend_buffer_init_tensor(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor);

/* Tensor data, in a buffer or a context; `offset` and `size` count bytes. A write that fails sets the error and marks
 * the tensor: every compute that uses it fails until the whole tensor has been written. */

GGML_API void ggml_backend_tensor_set(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size);
GGML_API void ggml_backend_tensor_get(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size);
GGML_API void ggml_backend_tensor_memset(struct ggml_tensor *tensor, uint8_t value, size_t offset, size_t size);
/* `n_copies` pieces of `size` bytes, which lie `stride_tensor` and `stride_data` bytes apart. */
GGML_API void ggml_backend_tensor_set_2d(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size,
                                         size_t n_copies, size_t stride_tensor, size_t stride_data);
GGML_API void ggml_backend_tensor_get_2d(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size,
                                         size_t n_copies, size_t stride_tensor, size_t stride_data);
/* The two must agree in type, shape and strides. */
GGML_API void ggml_backend_tensor_copy(const struct ggml_tensor *src, struct ggml_tensor *dst);

GGML_END_DECLS

#endif
