/* The memory behind a model's tensors: packed or plain buffers, or the mapped files. */
#pragma once

#include "model/files.h"

struct tensor_group {
    struct ggml_context *ctx;
    ggml_backend_buffer_t buffer;
};

struct mapping {
    void *address;
    size_t size;
};

struct weights {
    struct tensor_group matrices, vectors;
    struct mapping *mappings; /* one per file, if the matrices stay there */
    size_t n_mappings;
};

/* Where a tensor's bytes lie. */
struct weight_source {
    struct ggml_tensor *tensor;
    const struct model_file *file;
    size_t offset;
    bool is_matrix;
    bool is_mapped; /* the tensor points there already */
};

/* Release the weights even after a failure. */
bool weights_init(struct weights *weights, size_t max_tensors);
void weights_release(struct weights *weights);

/* Gives every tensor its memory and its values. */
bool weights_load(struct weights *weights, const struct model_files *files, struct weight_source *sources,
                  size_t n_sources, const struct llama_model_params *params);
