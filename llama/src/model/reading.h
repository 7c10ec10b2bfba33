/* Copies weights from their files into their tensors, on several threads. */
#pragma once

#include "model/weights.h"

/* Honours the parameters' check_tensors and progress callback. Mapped tensors are read only to check them. */
bool read_weights(const struct weight_source *sources, size_t n_sources, const struct llama_model_params *params);

/* A row from the middle of each tensor tells models, fine-tunes and quantizations apart, without reading them whole.
 * The sum does not depend on the order in which tensors are loaded. */
bool read_fingerprint(const struct weight_source *sources, size_t n_sources, uint32_t *fingerprint);
