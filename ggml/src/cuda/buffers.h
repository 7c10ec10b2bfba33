/* Memory on a device, and pinned memory on the host. Host and device share one space of addresses. */
#pragma once

#include "cuda/device.h"

void cuda_buffer_types_init(struct cuda_device *device);

/* These need the device to be in use. Release the memory with cudaFree and cudaFreeHost. */
void *cuda_allocate(struct cuda_device *device, size_t size);
void *cuda_allocate_pinned(struct cuda_device *device, size_t size);

/* In any direction. It is done on return. */
bool cuda_copy_now(struct cuda_device *device, void *to, const void *from, size_t size);

/* For memory that a program already has. */
bool cuda_pin(void *data, size_t size);
void cuda_unpin(void *data);
