#include "cuda/device.h"

#include <stdlib.h>

#include "cuda/backend.h"
#include "cuda/buffers.h"
#include "gpu/choices.h"

/* Kernels with dynamic shared memory have less than this of the static kind. */
enum { STATIC_SHARED_SIZE = 2048, FIRST_OVERLAPPING_ARCHITECTURE = 90 };

bool cuda_check(const char *device_name, const char *call, cudaError_t status) {
    return status == cudaSuccess ||
           ggml_set_error(status == cudaErrorMemoryAllocation ? GGML_ERROR_NO_MEMORY : GGML_ERROR_IO,
                          "%s: %s failed: %s", device_name, call, cudaGetErrorString(status));
}

static bool upload_codebooks(struct cuda_device *device) {
    struct gpu_codebooks *books = ggml_heap_alloc(1, sizeof *books);
    if (!books) return false;
    gpu_fill_codebooks(books);
    void *uploaded = cuda_allocate(device, sizeof *books);
    if (uploaded && cuda_copy_now(device, uploaded, books, sizeof *books)) {
        device->codebooks = uploaded;
    } else {
        cudaFree(uploaded);
    }
    free(books);
    return device->codebooks;
}

/* What counts is the architecture that the kernels were compiled for: older code would not wait for its inputs. */
static bool open_device(struct cuda_device *device) {
    struct cudaFuncAttributes kernel;
    if (!CUDA_CALL(device, cudaFuncGetAttributes, &kernel, cuda_copy(0).function)) return false;
    device->overlaps_kernels = kernel.ptxVersion >= FIRST_OVERLAPPING_ARCHITECTURE;
    return upload_codebooks(device);
}

bool cuda_device_use(struct cuda_device *device) {
    if (!CUDA_CALL(device, cudaSetDevice, device->number)) return false;
    pthread_mutex_lock(&device->lock);
    const bool is_open = device->codebooks || open_device(device);
    pthread_mutex_unlock(&device->lock);
    return is_open;
}

static struct cuda_device *own(ggml_backend_dev_t device) { return device->context; }

/* A device that cannot be opened has no free memory, so that no layer is planned for it. */
static void memory(ggml_backend_dev_t device, size_t *free, size_t *total) {
    if (cuda_device_use(own(device)) && CUDA_CALL(own(device), cudaMemGetInfo, free, total)) return;
    ggml_log_line(GGML_LOG_LEVEL_WARN, "%s", ggml_last_error()->message);
    *free = 0;
    *total = own(device)->memory_size;
}

static ggml_backend_t init_backend(ggml_backend_dev_t device, const char *params) {
    GGML_UNUSED(params);
    return cuda_device_use(own(device)) ? cuda_backend_new(own(device)) : NULL;
}

static ggml_backend_buffer_type_t buffer_type(ggml_backend_dev_t device) { return &own(device)->buffer_type; }
static ggml_backend_buffer_type_t host_buffer_type(ggml_backend_dev_t device) { return &own(device)->host_buffer_type; }

static bool supports_op(ggml_backend_dev_t device, const struct ggml_tensor *node) {
    GGML_UNUSED(device);
    return gpu_supports_op(node);
}

static bool supports_buffer_type(ggml_backend_dev_t device, ggml_backend_buffer_type_t type) {
    return type == buffer_type(device);
}

static bool offload_op(ggml_backend_dev_t device, const struct ggml_tensor *node) {
    GGML_UNUSED(device);
    return gpu_is_worth_offloading(node);
}

static const struct device_vtable vtable = {.memory = memory,
                                            .init_backend = init_backend,
                                            .buffer_type = buffer_type,
                                            .supports_op = supports_op,
                                            .supports_buffer_type = supports_buffer_type,
                                            .host_buffer_type = host_buffer_type,
                                            .offload_op = offload_op};

void cuda_device_init(struct cuda_device *device, ggml_backend_reg_t reg, size_t index, int number,
                      const struct cudaDeviceProp *properties) {
    snprintf(device->name, sizeof device->name, GGML_CUDA_NAME "%d", (uint8_t)index);
    snprintf(device->host_name, sizeof device->host_name, "%s_Host", device->name);
    snprintf(device->description, sizeof device->description, "%s", properties->name);
    snprintf(device->pci_address, sizeof device->pci_address, "%04x:%02x:%02x.0", (uint16_t)properties->pciDomainID,
             (uint8_t)properties->pciBusID, (uint8_t)properties->pciDeviceID);
    device->number = number;
    device->n_multiprocessors = properties->multiProcessorCount;
    device->memory_size = properties->totalGlobalMem;
    device->shared_size = properties->sharedMemPerBlockOptin - STATIC_SHARED_SIZE;
    device->device = (struct ggml_backend_device){
        .vtable = &vtable,
        .reg = reg,
        .name = device->name,
        .description = device->description,
        .type = properties->integrated ? GGML_BACKEND_DEVICE_TYPE_IGPU : GGML_BACKEND_DEVICE_TYPE_GPU,
        .context = device,
        .id = device->pci_address,
    };
    pthread_mutex_init(&device->lock, NULL);
    cuda_buffer_types_init(device);
}
