/* Tensors that keep their memory for good, each in a buffer type of its own choice, and reaching their bytes. */
#pragma once

#include "llama.h"

struct resident {
    struct ggml_tensor *tensor;
    ggml_backend_buffer_type_t type;
};

struct residents {
    struct resident *items;
    size_t count, capacity;
    ggml_backend_buffer_t *buffers; /* one for each type, or more where a type limits their size */
    size_t n_buffers, buffer_capacity;
};

/* Passes on the failure behind a NULL tensor. */
bool residents_add(struct residents *residents, struct ggml_tensor *tensor, ggml_backend_buffer_type_t type);

/* Gives memory to those that have none yet. */
bool residents_allocate(struct residents *residents, enum ggml_backend_buffer_usage usage);
void residents_clear(const struct residents *residents);
void residents_release(struct residents *residents);

/* As ggml_backend_tensor_get and _set, but they say whether they failed. */
bool tensor_read(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size);
bool tensor_write(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size);

/* Copies one index of the tensor's last dimension, `dim`, to another. After a failure, computing with it fails. */
void tensor_copy_slice(struct ggml_tensor *tensor, int dim, int64_t from, int64_t to);
