/* A GGUF file that stays open, so that its tensors can be read piece by piece. */
#pragma once

#include "ggml.h"

struct gguf_source {
    const char *path;
    FILE *stream;
    struct gguf_context *gguf;
};

/* Fails if the file lacks any of its tensors' data. Close it even after a failure. */
bool gguf_source_open(struct gguf_source *source, const char *path);
void gguf_source_close(struct gguf_source *source);

/* Fails if the file is one part of several. */
bool gguf_source_check_whole(const struct gguf_source *source);

/* These end with GGML_ERROR_CANCELLED after a caught Ctrl-C. */
bool gguf_source_read(const struct gguf_source *source, int64_t tensor_id, size_t offset, size_t size, void *bytes);
bool gguf_source_copy(const struct gguf_source *source, int64_t tensor_id, struct gguf_output *output);

/* Declares in `gguf` a tensor like one of the source's. */
void gguf_source_declare(const struct gguf_source *source, int64_t tensor_id, struct gguf_context *gguf);
