/* The folders where the tools keep things, and writing into them safely. */
#pragma once

#include "ggml.h"

/* Both return a path to free, which need not exist yet.
 * The cache is $LLAMA_CACHE, $XDG_CACHE_HOME/cria or ~/.cache/cria; state is likewise under $XDG_STATE_HOME. */
char *folder_cache(void);
char *folder_state(void);

bool folder_holds(const char *folder, const char *name);

/* Creates the folders that lead to `path`. */
bool folder_create_parents(const char *path);

/* Replaces the file at `path`, whole or not at all. Only its owner may read it. */
bool folder_replace_file(const char *path, const void *data, size_t size);

/* What follows the last slash. */
const char *path_base_name(const char *path);

/* Records errno as the cause of a failure at `path`, and returns false. */
bool path_error(const char *path);
