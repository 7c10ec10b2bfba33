/* What a generator keeps between requests: saving it, restoring it and dropping it. A slot is a sequence of the
 * context, numbered from 0. One that a request is using cannot be restored or erased. */
#pragma once

#include "generation/generation.h"

struct slot_report {
    size_t n_tokens, n_bytes;
};

bool generator_save_slot(struct generator *generator, size_t slot, const char *path, struct slot_report *report);
bool generator_restore_slot(struct generator *generator, size_t slot, const char *path, struct slot_report *report);
bool generator_erase_slot(struct generator *generator, size_t slot, struct slot_report *report);

/* Saves as much of the start of `tokens` as a request for them would reuse. The generator must not be busy. */
bool generator_save_start(struct generator *generator, const struct tokens *tokens, const char *path);

/* Drops all that is kept, as is needed when the context's adapters change. */
void generator_forget(struct generator *generator);
