/* The open GGUF files of one model, which may be split over several. */
#pragma once

#include "llama.h"

struct model_file {
    char *path;
    FILE *stream;
    size_t size;
    struct gguf_context *gguf;
    bool *claimed; /* per tensor: whether the architecture asked for it */
};

struct model_files {
    struct model_file *items; /* the first holds the metadata */
    size_t count;
};

/* Given one path of a split model, finds the others by name. Errors start with the path at fault.
 * Close the files even after a failure. */
bool model_files_open(struct model_files *files, const char *const *paths, size_t n_paths);
void model_files_close(struct model_files *files);

/* Fails unless every tensor's data lies within its file. */
bool model_files_check_complete(const struct model_files *files);

/* Returns the file that holds a tensor and writes its number there, or returns NULL. */
struct model_file *model_files_find(const struct model_files *files, const char *name, int64_t *tensor_id);
