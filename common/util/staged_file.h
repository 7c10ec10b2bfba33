/* A file that is written as a stream, and takes its name only once it is complete. */
#pragma once

#include "ggml.h"

struct staged_file {
    FILE *stream; /* closing reports its errors, so single writes need no check */
    const char *path;
    char *temporary;
};

/* `path` must outlive the file. */
bool staged_file_open(struct staged_file *file, const char *path);

/* Renames the file if `keep`, and otherwise removes it. Returns whether it was kept. Accepts a zeroed file. */
bool staged_file_close(struct staged_file *file, bool keep);

/* Fails if the path cannot be written: for use before long work. */
bool staged_file_check(const char *path);
