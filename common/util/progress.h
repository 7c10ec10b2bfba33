/* A progress bar over bytes or other things, drawn on stderr if that is a terminal. */
#pragma once

#include "ggml.h"

/* Set the label and perhaps the unit, and zero the rest. */
struct progress {
    const char *label;
    const char *unit; /* in the plural; NULL for bytes */
    int64_t start_us, drawn_us;
    uint64_t start_bytes;
};

void progress_update(struct progress *progress, uint64_t done, uint64_t total);

/* Erases the bar. */
void progress_end(struct progress *progress);
