#include "cuda/buffers.h"

#include "cuda/kernels.h"
#include "gpu/choices.h"

enum { ALIGNMENT = 256 };

static double mebibytes(size_t size) { return (double)size / 0x1p20; }

void *cuda_allocate(struct cuda_device *device, size_t size) {
    void *memory = NULL;
    size_t free_size, total;
    const cudaError_t status =
        size <= device->memory_size ? cudaMalloc(&memory, size + CUDA_SLACK) : cudaErrorMemoryAllocation;
    if (status == cudaErrorMemoryAllocation && cudaMemGetInfo(&free_size, &total) == cudaSuccess) {
        ggml_set_error(GGML_ERROR_NO_MEMORY, "%s is out of memory: %.1f MiB are needed, and %.1f MiB are free",
                       device->name, mebibytes(size), mebibytes(free_size));
        cudaGetLastError(); /* or cuBLAS may take the failure for its own */
        return NULL;
    }
    return cuda_check(device->name, "cudaMalloc", status) ? memory : NULL;
}

void *cuda_allocate_pinned(struct cuda_device *device, size_t size) {
    void *memory;
    if (CUDA_CALL(device, cudaHostAlloc, &memory, GGML_MAX(size, 1), cudaHostAllocPortable | cudaHostAllocMapped))
        return memory;
    cudaGetLastError();
    ggml_prefix_error("cannot pin %.1f MiB", mebibytes(size));
    return NULL;
}

/* A plain cudaMemcpy may return while its bytes are still on their way, and backends' streams would not wait for them.
 */
bool cuda_copy_now(struct cuda_device *device, void *to, const void *from, size_t size) {
    return CUDA_CALL(device, cudaMemcpyAsync, to, from, size, cudaMemcpyDefault, cudaStreamPerThread) &&
           CUDA_CALL(device, cudaStreamSynchronize, cudaStreamPerThread);
}

bool cuda_pin(void *data, size_t size) {
    return cuda_check(GGML_CUDA_NAME, "cudaHostRegister", cudaHostRegister(data, size, cudaHostRegisterPortable));
}

void cuda_unpin(void *data) { cuda_check(GGML_CUDA_NAME, "cudaHostUnregister", cudaHostUnregister(data)); }

static bool copy(ggml_backend_buffer_t buffer, void *to, const void *from, size_t size) {
    return cuda_device_use(buffer->type->context) && cuda_copy_now(buffer->type->context, to, from, size);
}

static bool fill(ggml_backend_buffer_t buffer, void *start, uint8_t value, size_t size) {
    struct cuda_device *device = buffer->type->context;
    return cuda_device_use(device) && CUDA_CALL(device, cudaMemsetAsync, start, value, size, cudaStreamPerThread) &&
           CUDA_CALL(device, cudaStreamSynchronize, cudaStreamPerThread);
}

static void release(ggml_backend_buffer_t buffer) {
    if (cuda_device_use(buffer->type->context)) cudaFree(buffer->base);
}

static bool set_tensor(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size) {
    return copy(tensor->buffer, (char *)tensor->data + offset, data, size);
}

static bool get_tensor(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size) {
    return copy(tensor->buffer, data, (const char *)tensor->data + offset, size);
}

static bool memset_tensor(struct ggml_tensor *tensor, uint8_t value, size_t offset, size_t size) {
    return fill(tensor->buffer, (char *)tensor->data + offset, value, size);
}

static void clear(ggml_backend_buffer_t buffer, uint8_t value) { fill(buffer, buffer->base, value, buffer->size); }

static bool copy_tensor(const struct ggml_tensor *src, struct ggml_tensor *dst) {
    return copy(dst->buffer, dst->data, src->data, ggml_nbytes(src));
}

static ggml_backend_buffer_t alloc_buffer(ggml_backend_buffer_type_t type, size_t size) {
    static const struct buffer_vtable vtable = {.release = release,
                                                .init_tensor = gpu_check_tensor_start,
                                                .set_tensor = set_tensor,
                                                .get_tensor = get_tensor,
                                                .memset_tensor = memset_tensor,
                                                .clear = clear,
                                                .copy_tensor = copy_tensor};
    void *base = cuda_device_use(type->context) ? cuda_allocate(type->context, size) : NULL;
    return base ? backend_buffer_new((struct ggml_backend_buffer){&vtable, type, base, .size = size}) : NULL;
}

static void release_pinned(ggml_backend_buffer_t buffer) {
    if (cuda_device_use(buffer->type->context)) cudaFreeHost(buffer->base);
}

static ggml_backend_buffer_t alloc_pinned(ggml_backend_buffer_type_t type, size_t size) {
    static const struct buffer_vtable vtable = {.release = release_pinned,
                                                .set_tensor = host_set_tensor,
                                                .get_tensor = host_get_tensor,
                                                .memset_tensor = host_memset_tensor,
                                                .clear = host_clear};
    void *base = cuda_device_use(type->context) ? cuda_allocate_pinned(type->context, size) : NULL;
    return base ? backend_buffer_new((struct ggml_backend_buffer){&vtable, type, base, .size = size}) : NULL;
}

void cuda_buffer_types_init(struct cuda_device *device) {
    static const struct buffer_type_vtable on_device = {.alloc_buffer = alloc_buffer},
                                           pinned = {.alloc_buffer = alloc_pinned};
    device->buffer_type =
        (struct ggml_backend_buffer_type){&on_device, device->name, &device->device, ALIGNMENT, .context = device};
    device->host_buffer_type = (struct ggml_backend_buffer_type){
        &pinned, device->host_name, &device->device, GPU_TENSOR_ALIGNMENT, .is_host = true, .context = device};
}
