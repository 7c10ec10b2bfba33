/* How tensors and graphs take their place in a context, and how it learns of failures. */
#pragma once

#include "ggml.h"

/* What ggml_new_buffer takes from a context for `size` bytes. */
size_t context_footprint(size_t size);

/* Copies `draft` into the context. With a view_src, which may itself be a view, it keeps its strides; without, it is
 * made contiguous and gets data unless the context is no_alloc. A failure is left for the caller to record. */
struct ggml_tensor *context_add_tensor(struct ggml_context *ctx, struct ggml_tensor draft);

/* Keeps the thread's last error as the context's, unless it has one. Accepts NULL and returns NULL. */
void *context_fail(struct ggml_context *ctx);

/* Fails for a tensor that is NULL, without hiding the message of an earlier failure that may have caused it. */
struct ggml_tensor *context_refuse_null(struct ggml_context *ctx);

/* Room for `size` bytes, or NULL with the error set. */
void *context_add_object(struct ggml_context *ctx, size_t size, enum ggml_object_type type);
