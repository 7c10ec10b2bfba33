/* Converting a Hugging Face checkpoint (config.json, safetensors and a tokenizer) to GGUF. */
#pragma once

#include "ggml.h"

/* Rises whenever the same checkpoint would convert to a different file. Make it part of a cache key. */
enum { CONVERT_VERSION = 3 };

/* Told how many bytes of weights are written so far. Returning false cancels, with GGML_ERROR_CANCELLED. */
typedef bool (*convert_progress)(uint64_t done, uint64_t total, void *user_data);

struct convert_options {
    enum ggml_type type; /* of the matrices: F32, F16, BF16 or Q8_0 */
    const char *name;    /* for general.name; NULL takes the folder's */
    convert_progress progress;
    void *user_data;
};

/* Writes the checkpoint in `folder` to `path`. On failure or cancellation `path` stays as it was. */
bool convert_checkpoint(const char *folder, const char *path, const struct convert_options *options);

/* Reads only config.json, and fails as convert_checkpoint would if its architecture is unknown: call it before
 * downloading the weights. */
bool convert_check_config(const char *folder);

/* The last part of the folder's real path, which is the default name of its model. The caller frees it. */
char *convert_folder_name(const char *folder);
