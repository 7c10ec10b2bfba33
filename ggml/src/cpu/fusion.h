/* Joins neighbouring nodes into one step. Fusion saves passes over memory and waits for threads, and changes no bit. */
#pragma once

#include "cpu/step.h"

/* Fills in `step` for nodes[0] and any that it can take along. `nodes` ends with NULL. Returns how many it took. */
size_t fuse(struct step *step, const struct ggml_cgraph *graph, struct ggml_tensor *const *nodes);
