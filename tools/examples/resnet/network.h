/* The ResNets of transformers. */
#pragma once

#include "checkpoint.h"

/* Returns the logits for `image` {w, h, 3}. Call it once: it folds each batch norm into its convolution's weights. */
struct ggml_tensor *resnet_build(struct checkpoint *model, struct ggml_tensor *image);
