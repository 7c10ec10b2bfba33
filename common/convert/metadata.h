/* A model's settings as GGUF holds them. */
#pragma once

#include "convert/config.h"

/* Sets the keys that start with the architecture's name. */
bool metadata_set_model(const struct model_config *config, struct gguf_context *out);
