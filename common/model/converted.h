/* The cache of checkpoints converted to GGUF. */
#pragma once

#include "ggml.h"

/* Returns the path, to free, of the folder's conversion. It converts again, and drops the older result, when one of
 * the folder's files has another size or time. A NULL `name` takes the folder's. */
char *converted_model(const char *folder, const char *name, enum ggml_type type);
