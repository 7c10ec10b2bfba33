/* The memory behind a model's tensors: buffers of the CPU or of devices, or the mapped files. */
#pragma once

#include "model/files.h"
#include "runtime/residents.h"

enum { NO_BLOCK = -1 };

struct mapping {
    void *address;
    size_t size;
    ggml_backend_buffer_t buffer;
};

struct weights {
    struct ggml_context *matrices, *vectors;
    struct ggml_context *copies; /* of tensors that two devices need */
    struct residents residents;
    struct mapping *mappings; /* one per file, if any matrix stays there */
    size_t n_mappings;
    uint32_t fingerprint;
};

/* Where a tensor's bytes lie, and where they go. */
struct weight_source {
    struct ggml_tensor *tensor;
    const struct model_file *file;
    size_t offset;
    int32_t block; /* or NO_BLOCK */
    bool is_matrix;
    bool is_copy;
    bool is_only_looked_up; /* so that most of it need never be read */

    ggml_backend_dev_t device;       /* NULL for the CPU */
    ggml_backend_buffer_type_t type; /* NULL for the device's best */
    bool is_mapped;                  /* the tensor points into the file */
};

/* Assigns the tensor to the device, unless that cannot multiply by it. */
void weight_source_move(struct weight_source *source, ggml_backend_dev_t device);

/* Release the weights even after a failure. */
bool weights_init(struct weights *weights, size_t max_tensors);
void weights_release(struct weights *weights);

/* Gives every tensor its memory and its values. Those for devices pass through the host a piece at a time. */
bool weights_load(struct weights *weights, const struct model_files *files, struct weight_source *sources,
                  size_t n_sources, const struct llama_model_params *params);
