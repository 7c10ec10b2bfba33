/* The cache of checkpoints converted to GGUF. */
#pragma once

#include "llama.h"

/* Returns the path, to free, of the folder's conversion. It converts again, and drops the older result, when one of
 * the folder's files has another size or time. A NULL `name` takes the folder's. */
char *converted_model(const char *folder, const char *name, enum ggml_type type);

/* The same, for a conversion that is then quantized. */
char *converted_model_quantized(const char *folder, const char *name, enum llama_ftype mix);

/* Converts into a temporary file, next to the path `beside`, that is precise enough to make `mix` from. The caller
 * removes the file and frees its path. */
char *converted_for_mix(const char *folder, const char *name, enum llama_ftype mix, const char *beside);
