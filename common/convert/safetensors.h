/* The weights of a checkpoint: model.safetensors, or the shards that model.safetensors.index.json lists. */
#pragma once

#include <jansson.h>

#include "ggml.h"

enum { SAFETENSORS_MAX_SHARDS = 512, SAFETENSORS_MAX_HEADER = 100 << 20, SAFETENSORS_MAX_DIMS = 8 };

struct stored_tensor {
    char *name;
    char dtype[16];
    enum ggml_type type; /* GGML_TYPE_COUNT unless the dtype is F32, F16 or BF16; only then is the size checked */
    int n_dims;
    int64_t shape[SAFETENSORS_MAX_DIMS]; /* outermost first */
    int descriptor;
    int64_t offset, size; /* bytes in its file */
    bool used;            /* the caller's to set */

    /* Set if the values are quantized: see unpacking.h. */
    bool (*unpack)(const struct stored_tensor *tensor, int64_t first, int64_t count, float *values);
    const struct stored_tensor *scales;
    int64_t block_rows, block_columns; /* that share a scale */
};

/* Zero-initialise it, and close it also after a failure to open. */
struct safetensors {
    const char *single_file; /* to open in place of model.safetensors */
    struct stored_tensor *tensors;
    size_t n_tensors;
    size_t capacity;
    json_t *numbers; /* from a name to its place in `tensors` */
    int descriptors[SAFETENSORS_MAX_SHARDS];
    size_t n_shards;
};

bool safetensors_open(struct safetensors *weights, const char *folder);
void safetensors_close(struct safetensors *weights);
struct stored_tensor *safetensors_find(const struct safetensors *weights, const char *name);

/* Reads `count` values of a tensor whose type is known or that can be unpacked, starting with value number `first`. */
bool safetensors_read(const struct stored_tensor *tensor, int64_t first, int64_t count, float *values);
bool safetensors_read_bytes(const struct stored_tensor *tensor, int64_t first, int64_t count, void *bytes);
