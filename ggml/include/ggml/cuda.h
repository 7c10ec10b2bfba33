/* The CUDA backend. It is a module that the first of these calls loads; without the module or a driver there are no
 * devices. Devices are numbered from 0, and a function that is given another number fails. */
#ifndef GGML_CUDA_H
#define GGML_CUDA_H

#include "backend.h"
#include "buffer.h"
#include "device.h"

GGML_BEGIN_DECLS

#define GGML_CUDA_NAME "CUDA"
#define GGML_CUBLAS_NAME "cuBLAS"
#define GGML_CUDA_MAX_DEVICES 16

/* Returns NULL if the module or the driver cannot be loaded; ggml_last_error() says why. */
GGML_API ggml_backend_reg_t ggml_backend_cuda_reg(void);
GGML_API int ggml_backend_cuda_get_device_count(void);

/* Writes a string of at most `description_size` bytes, which is empty on failure. */
GGML_API void ggml_backend_cuda_get_device_description(int device, char *description, size_t description_size);

/* In bytes; both are zero if there is no such device. */
GGML_API void ggml_backend_cuda_get_device_memory(int device, size_t *free, size_t *total);

/* Release the result with ggml_backend_free. */
GGML_API ggml_backend_t ggml_backend_cuda_init(int device);
GGML_API bool ggml_backend_is_cuda(ggml_backend_t backend);

GGML_API ggml_backend_buffer_type_t ggml_backend_cuda_buffer_type(int device);

/* Pinned host memory, which every device copies without staging. */
GGML_API ggml_backend_buffer_type_t ggml_backend_cuda_host_buffer_type(void);

/* Pins writable memory of the caller's, which must unregister it before freeing it. */
GGML_API bool ggml_backend_cuda_register_host_buffer(void *buffer, size_t size);
GGML_API void ggml_backend_cuda_unregister_host_buffer(void *buffer);

GGML_END_DECLS

#endif
