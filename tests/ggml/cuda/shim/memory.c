/* All memory is the host's, where a sanitizer guards its ends. */
#include <stdlib.h>
#include <string.h>

#include "fibers.h"
#include "runtime.h"

enum { ALIGNMENT = 256, POISON = 0xff, MOST_POISONED = 16 << 20 };

static struct region {
    struct region *next;
    char *start;
    size_t size;
    struct shim_device *device; /* NULL if it is pinned */
} * regions;

enum memory_kind kind_of(const void *start, size_t size) {
    for (const struct region *region = regions; region; region = region->next) {
        const size_t offset = (uintptr_t)start - (uintptr_t)region->start;
        if (offset < region->size) return size > region->size - offset ? OVERRUN : region->device ? ON_DEVICE : PINNED;
    }
    return PAGEABLE;
}

bool shim_is_on_device(const void *start, size_t size) { return kind_of(start, size) == ON_DEVICE; }

static cudaError_t add_region(void *start, size_t size, struct shim_device *device) {
    struct region *region = malloc(sizeof *region);
    *region = (struct region){regions, start, size, device};
    regions = region;
    if (device) device->used_size += size;
    return cudaSuccess;
}

static cudaError_t remove_region(void *start, bool is_on_device) {
    struct region **link = &regions;
    while (*link && (*link)->start != start) link = &(*link)->next;
    struct region *region = *link;
    if (!region || !region->device == is_on_device) return cudaErrorInvalidValue;
    finish_all_streams();
    if (region->device) region->device->used_size -= region->size;
    *link = region->next;
    free(region);
    return cudaSuccess;
}

static cudaError_t allocate(void **start, size_t size, struct shim_device *device) {
    LOCK_SHIM;
    if ((device && size > device->memory_size - device->used_size) || posix_memalign(start, ALIGNMENT, size) != 0)
        return cudaErrorMemoryAllocation;
    memset(*start, POISON, size < MOST_POISONED ? size : MOST_POISONED);
    return add_region(*start, size, device);
}

static cudaError_t release(void *start, bool is_on_device) {
    LOCK_SHIM;
    const cudaError_t status = start ? remove_region(start, is_on_device) : cudaSuccess;
    if (status == cudaSuccess) free(start);
    return status;
}

cudaError_t cudaMalloc(void **devPtr, size_t size) { return allocate(devPtr, size, current_device()); }
cudaError_t cudaFree(void *devPtr) { return release(devPtr, true); }
cudaError_t cudaFreeHost(void *ptr) { return release(ptr, false); }

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags) {
    (void)flags;
    return allocate(pHost, size, NULL);
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned flags) {
    (void)flags;
    LOCK_SHIM;
    return kind_of(ptr, size) == PAGEABLE ? add_region(ptr, size, NULL) : cudaErrorHostMemoryAlreadyRegistered;
}

cudaError_t cudaHostUnregister(void *ptr) {
    LOCK_SHIM;
    return remove_region(ptr, false);
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    LOCK_SHIM;
    *total = current_device()->memory_size;
    *free = *total - current_device()->used_size;
    return cudaSuccess;
}

struct transfer {
    void *to;
    const void *from; /* NULL for a fill */
    size_t size;
    int value;
    void *staged;
};

static void run_transfer(const void *data) {
    const struct transfer *own = data;
    if (own->from) {
        memcpy(own->to, own->from, own->size);
    } else {
        memset(own->to, own->value, own->size);
    }
    free(own->staged);
}

/* Pageable memory is done with on return. */
cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind, cudaStream_t stream) {
    LOCK_SHIM;
    const enum memory_kind to = kind_of(dst, count), from = kind_of(src, count);
    if (kind != cudaMemcpyDefault || to == OVERRUN || from == OVERRUN || (to != ON_DEVICE && from != ON_DEVICE) ||
        is_capturing(stream))
        return cudaErrorInvalidValue;
    struct transfer transfer = {dst, src, .size = count};
    if (from == PAGEABLE) transfer.from = transfer.staged = memcpy(malloc(count), src, count);
    const cudaError_t status = queue_work(stream, run_transfer, &transfer, sizeof transfer);
    return status == cudaSuccess && to == PAGEABLE ? finish_stream(stream) : status;
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
    LOCK_SHIM;
    if (kind_of(devPtr, count) != ON_DEVICE) return cudaErrorInvalidValue;
    return queue_work(stream, run_transfer, &(struct transfer){devPtr, .size = count, .value = value},
                      sizeof(struct transfer));
}
