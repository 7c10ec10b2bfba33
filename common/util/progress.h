/* A progress bar over bytes, drawn on stderr if that is a terminal. */
#pragma once

#include "ggml.h"

/* Set the label, and zero the rest. */
struct progress {
    const char *label;
    int64_t start_us, drawn_us;
    uint64_t start_bytes;
};

void progress_update(struct progress *progress, uint64_t done, uint64_t total);

/* Erases the bar. */
void progress_end(struct progress *progress);
