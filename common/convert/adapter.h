/* Converting a PEFT folder (adapter_config.json and adapter_model.safetensors) to a GGUF LoRA adapter. */
#pragma once

#include "convert/convert.h"
#include "llama.h"

bool convert_is_adapter(const char *folder);

/* `base` is the model that the adapter is for; a vocab_only load is enough. */
bool convert_adapter(const char *folder, const struct llama_model *base, const char *path,
                     const struct convert_options *options);
