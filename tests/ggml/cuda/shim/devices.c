#include <stdio.h>
#include <stdlib.h>

#include "runtime.h"

enum { MOST_DEVICES = 8, USUAL_MEBIBYTES = 1024, N_MULTIPROCESSORS = 6 };

pthread_mutex_t shim_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
struct shim_counts shim_counts;

static struct shim_device devices[MOST_DEVICES];
static int n_devices;
static _Thread_local int current;

struct shim_device *current_device(void) {
    return &devices[current];
}

cudaError_t cudaGetDeviceCount(int *count) {
    LOCK_SHIM;
    char *next = getenv("CUDA_SHIM_DEVICES");
    for (n_devices = 0; next && *next && n_devices < MOST_DEVICES; next += *next == ',') {
        struct shim_device *device = &devices[n_devices++];
        device->capability = (int)strtol(next, &next, 10);
        device->memory_size = (*next == ':' ? strtoul(next + 1, &next, 10) : USUAL_MEBIBYTES) << 20;
        device->shared_size = (device->capability < 80 ? 64 : device->capability < 90 ? 99 : 227) << 10;
    }
    *count = n_devices;
    return n_devices > 0 ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaDriverGetVersion(int *driverVersion) {
    *driverVersion = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device) {
    const struct shim_device *own = &devices[device];
    *prop = (struct cudaDeviceProp){.totalGlobalMem = own->memory_size,
                                    .major = own->capability / 10,
                                    .minor = own->capability % 10,
                                    .multiProcessorCount = N_MULTIPROCESSORS,
                                    .sharedMemPerBlockOptin = own->shared_size,
                                    .pciBusID = 1 + device};
    snprintf(prop->name, sizeof prop->name, "Shim of sm_%d", own->capability);
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    if (device < 0 || device >= n_devices) return cudaErrorInvalidDevice;
    current = device;
    return cudaSuccess;
}

cudaError_t cudaGetLastError(void) { return cudaSuccess; }

const char *cudaGetErrorString(cudaError_t error) {
    static _Thread_local char text[32];
    snprintf(text, sizeof text, "error %d", (int)error);
    return text;
}
