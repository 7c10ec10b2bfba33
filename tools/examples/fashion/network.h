/* Two convolutions with pooling, and two dense layers. Its weights are the tensors of a context, found by name. */
#pragma once

#include "images.h"

struct ggml_context *network_new(void);
struct ggml_context *network_load(const char *path);
bool network_save(struct ggml_context *weights, const char *path);

/* The logits {N_CLASSES, n} for `images` {SIDE, SIDE, 1, n}. */
struct ggml_tensor *network_build(struct ggml_context *ctx, struct ggml_context *weights, struct ggml_tensor *images);
