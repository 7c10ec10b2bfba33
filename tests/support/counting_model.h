/* A tiny model whose text is known by construction, under any sampler: after a word it says the next one, after
 * anything else " w259", and after " w319" it ends. */
#pragma once

#include "support/tiny_model.h"

enum { COUNTING_FIRST = 259, COUNTING_LAST = TINY_N_VOCAB - 1 };

/* `chat_template` may be NULL. */
struct tiny_gguf counting_model_build(const char *chat_template);

/* " w259 w260 ..." up to and including `last`, valid until the next call. */
const char *counting_text(int last);
