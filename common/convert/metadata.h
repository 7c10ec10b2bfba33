/* A model's settings as GGUF holds them. */
#pragma once

#include "convert/config.h"

/* Sets the keys that start with the architecture's name. */
void metadata_set_model(const struct model_config *config, struct gguf_context *out);

/* Entry `pair` of the rope_freqs tensor: what llama3 scaling divides that pair's frequency by. */
float metadata_llama3_divisor(const struct model_config *config, uint32_t pair);
