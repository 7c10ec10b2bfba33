/* A device, which lives as long as the process. Listing it opens nothing. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "backend/interface.h"
#include "ggml/vulkan.h"
#include "vulkan/pipelines.h"
#include "vulkan/stream.h"

struct vulkan_device {
    struct ggml_backend_device device;
    struct ggml_backend_buffer_type buffer_type, host_buffer_type;
    char name[16], host_name[24], description[VK_MAX_PHYSICAL_DEVICE_NAME_SIZE + 64];
    struct vulkan_abilities abilities;
    atomic_size_t n_bytes_used;

    pthread_mutex_t queue_lock;
    VkQueue queue;

    /* The lock guards changes to all below. */
    pthread_mutex_t lock;
    VkDevice logical;
    struct vulkan_stream transfers;  /* for the buffers' own functions */
    struct vulkan_memory *constants; /* gpu_codebooks, and then some zeros */
    struct vulkan_memory *pinned;    /* the list of host buffers */
    struct vulkan_pipelines pipelines;
};

/* Completes a device whose abilities have been found. */
void vulkan_device_init(struct vulkan_device *device, ggml_backend_reg_t reg, size_t index);

/* Creates the logical device, the first time. */
bool vulkan_device_open(struct vulkan_device *device);

/* Copies bytes to the device, ahead of any work that is submitted later. */
bool vulkan_device_upload(struct vulkan_device *device, const void *data, struct vulkan_spot to, size_t size);

/* Frees memory once the uploads to it are done. */
void vulkan_device_release(struct vulkan_device *device, struct vulkan_memory *memory);

ggml_backend_reg_t vulkan_reg(void);
