/* What the ResNet and Whisper examples share: a Hugging Face checkpoint's tensors, and a place to compute with them. */
#pragma once

#include "convert/json_file.h"
#include "convert/safetensors.h"

/* Zero-initialise it, and close it also after a failure to open. */
struct checkpoint {
    json_t *config, *preprocessing;
    struct safetensors file;
    struct ggml_tensor **tensors; /* F32, in the order of the file's */
    struct ggml_context *plain, *packed;
    ggml_backend_buffer_t plain_buffer, packed_buffer;
    char missing[128]; /* the first name that was asked for in vain */

    ggml_backend_t backend;
    ggml_backend_sched_t scheduler;
    struct ggml_context *ctx; /* of the graph */
    struct ggml_cgraph *graph;
};

bool checkpoint_open(struct checkpoint *model, const char *folder, const char *model_type, int n_threads);
void checkpoint_close(struct checkpoint *model);

/* NULL if there is none, which checkpoint_allocate then reports. */
struct ggml_tensor *checkpoint_tensor(struct checkpoint *model, const char *format, ...) GGML_ATTRIBUTE_FORMAT(2, 3);

/* Drops the graph, and returns the context for the ops of a new one. */
struct ggml_context *checkpoint_new_graph(struct checkpoint *model);
/* Adds `result` to the graph and gives it all memory. */
bool checkpoint_allocate(struct checkpoint *model, struct ggml_tensor *result);
bool checkpoint_compute(struct checkpoint *model);

static inline int64_t setting(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}
