/* Turns a driver's description of a tensor into one that the op's constructor could have made, or refuses it. */
#pragma once

#include "remote/protocol.h"

/* A contiguous tensor without memory. `max_size` bounds its bytes, with sizes of zero counted as one: kernels size
 * their loops and work memory by shapes, and a view or an empty tensor could otherwise claim any shape for free. */
bool rebuild_shape(struct ggml_tensor *tensor, const struct wire_shape *shape, size_t max_size);

/* `earlier` holds the tensors that this one may name. The result still needs memory unless it is a view. */
struct ggml_tensor *rebuild_tensor(struct ggml_context *ctx, const struct wire_tensor *wire,
                                   struct ggml_tensor *const *earlier, size_t n_earlier, size_t max_size);
