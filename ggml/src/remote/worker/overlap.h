/* A driver places tensors itself, so it could make a kernel write over what that kernel has yet to read. */
#pragma once

#include "ggml.h"

/* For a node whose tensors have their memory: fails if they overlap in a way that no allocator would cause. */
bool overlap_check(const struct ggml_tensor *node);
