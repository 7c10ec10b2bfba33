/* Sending tensors to buffer types by their names. */
#pragma once

#include "model/weights.h"

/* Sets the type of each source that a pattern matches. `overrides` may be NULL. */
bool tensor_overrides_match(const struct llama_model_tensor_buft_override *overrides, struct weight_source *sources,
                            size_t n_sources);
