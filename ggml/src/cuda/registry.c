/* Finds the devices, once for the process. */
#include <string.h>

#include "cuda/buffers.h"

enum { OLDEST_CAPABILITY = 75 };

static struct cuda_device devices[GGML_CUDA_MAX_DEVICES];
static size_t n_devices;
static struct ggml_error search_error;

static size_t device_count(ggml_backend_reg_t reg) {
    GGML_UNUSED(reg);
    return n_devices;
}

static ggml_backend_dev_t device_at(ggml_backend_reg_t reg, size_t index) {
    GGML_UNUSED(reg);
    return index < n_devices ? &devices[index].device : NULL;
}

static void *proc_address(ggml_backend_reg_t reg, const char *name) {
    GGML_UNUSED(reg);
    if (strcmp(name, "ggml_backend_register_host_buffer") == 0) return (void *)cuda_pin;
    return strcmp(name, "ggml_backend_unregister_host_buffer") == 0 ? (void *)cuda_unpin : NULL;
}

static const struct reg_vtable vtable = {
    .device_count = device_count, .device = device_at, .proc_address = proc_address};
static struct ggml_backend_reg reg = {&vtable, GGML_CUDA_NAME, NULL};

static bool add_device(int number) {
    struct cudaDeviceProp properties;
    if (!CUDA_CALL(&reg, cudaGetDeviceProperties, &properties, number)) return false;
    if (10 * properties.major + properties.minor < OLDEST_CAPABILITY) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "%s has compute capability %d.%d, but 7.5 is needed",
                              properties.name, properties.major, properties.minor);
    }
    cuda_device_init(&devices[n_devices], &reg, n_devices, number, &properties);
    n_devices++;
    return true;
}

/* Having no driver or no device is usual, but a user should hear why a driver that is there does not serve. */
static void search(void) {
    int count = 0, driver_version = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorNoDevice) return;
    if (!cuda_check(reg.name, "cudaGetDeviceCount", status)) {
        search_error = *ggml_last_error();
        if (cudaDriverGetVersion(&driver_version) == cudaSuccess && driver_version > 0)
            ggml_log_line(GGML_LOG_LEVEL_WARN, "%s", search_error.message);
        return;
    }
    for (int number = 0; number < count && n_devices < GGML_CUDA_MAX_DEVICES; number++) {
        if (!add_device(number))
            ggml_log_line(GGML_LOG_LEVEL_WARN, "CUDA leaves out a device: %s", ggml_last_error()->message);
    }
}

ggml_backend_reg_t cuda_reg(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, search);
    if (search_error.kind == GGML_ERROR_NONE) return &reg;
    ggml_set_error(search_error.kind, "%s", search_error.message);
    return NULL;
}
