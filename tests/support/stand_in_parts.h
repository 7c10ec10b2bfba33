/* What the stand-in device and its backend share. */
#pragma once

#include "backend/interface.h"
#include "support/stand_in.h"

struct stand_in_device {
    struct stand_in public;
    struct ggml_backend_device device;
    struct ggml_backend_buffer_type type;
    char name[16];
    int64_t n_queued;
};

/* Where the bytes of a tensor of this device really are. */
void *stand_in_bytes(const struct stand_in_device *device, const struct ggml_tensor *tensor);
bool stand_in_is_pinned(const void *data);

ggml_backend_t stand_in_backend_new(ggml_backend_dev_t device, const char *params);
