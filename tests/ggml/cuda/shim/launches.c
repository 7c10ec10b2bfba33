/* Launches, held to a device's limits. */
#include <string.h>

#include "fibers.h"
#include "runtime.h"

enum { PARAMETER_SIZE = 4096, STATIC_SHARED_SIZE = 2048, USUAL_SHARED_SIZE = 48 << 10, MOST_RAISED = 512 };

struct launch {
    const void *kernel;
    struct shim_size grid;
    uint32_t n_threads;
    size_t shared_size;
    uint64_t parameter[PARAMETER_SIZE / sizeof(uint64_t)];
};

/* The kernels that may have more shared memory than is usual. */
static struct limit {
    const void *kernel;
    const struct shim_device *device;
    size_t shared_size;
} limits[MOST_RAISED];

static struct limit *limit_of(const void *kernel) {
    struct limit *limit = limits;
    while (limit->kernel && (limit->kernel != kernel || limit->device != current_device())) limit++;
    return limit;
}

cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value) {
    LOCK_SHIM;
    if (attr != cudaFuncAttributeMaxDynamicSharedMemorySize ||
        (size_t)value > current_device()->shared_size - STATIC_SHARED_SIZE)
        return cudaErrorInvalidValue;
    *limit_of(func) = (struct limit){func, current_device(), value};
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func) {
    *attr = (struct cudaFuncAttributes){.ptxVersion = current_device()->capability};
    return func ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

static void run_launch(const void *data) {
    const struct launch *own = data;
    shim_run_grid(own->kernel, own->parameter, own->grid, own->n_threads, own->shared_size);
}

static bool is_within_limits(const cudaLaunchConfig_t *config, const void *kernel) {
    const dim3 grid = config->gridDim, block = config->blockDim;
    const struct limit *limit = limit_of(kernel);
    return grid.x >= 1 && grid.x <= INT32_MAX && grid.y >= 1 && grid.y <= UINT16_MAX && grid.z == 1 && block.x >= 1 &&
           block.x <= SHIM_MOST_THREADS && block.x % SHIM_WARP == 0 && block.y == 1 && block.z == 1 &&
           config->dynamicSmemBytes <= (limit->kernel ? limit->shared_size : USUAL_SHARED_SIZE - STATIC_SHARED_SIZE) &&
           (config->numAttrs == 0 || current_device()->capability >= 90);
}

/* It takes as many bytes of the one parameter as a kernel can have. */
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args) {
    LOCK_SHIM;
    if (!is_within_limits(config, func)) return cudaErrorInvalidConfiguration;
    struct launch launch = {
        func, {config->gridDim.x, config->gridDim.y}, config->blockDim.x, .shared_size = config->dynamicSmemBytes};
    memcpy(launch.parameter, args[0], sizeof launch.parameter);
    if (!is_capturing(config->stream)) {
        shim_counts.kernels++;
        shim_counts.overlapping_kernels += config->numAttrs;
    }
    return queue_work(config->stream, run_launch, &launch, sizeof launch);
}
