/* The flags that say how a context turns tokens into embeddings. */
#pragma once

#include "flags/flags.h"
#include "llama.h"

struct flag_group embedding_flags(struct llama_context_params *params);
