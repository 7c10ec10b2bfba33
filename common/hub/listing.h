/* The files of a repository, and which of them make up a model. */
#pragma once

#include <jansson.h>

#include "hub/hub.h"

struct hub_file {
    const char *path;
    const char *checksum; /* 64 digits for the SHA-256 of a large file, 40 for git's id of a small one */
    uint64_t size;
};

enum { HUB_SHA256_DIGITS = 64, HUB_GIT_ID_DIGITS = 40 };

/* Its strings belong to the listing. */
struct hub_selection {
    struct hub_file *files; /* in the order to download them; free it */
    size_t n_files;
    bool is_checkpoint;
};

/* Returns the hub's array of entries, all pages joined. */
json_t *hub_listing_fetch(const char *endpoint, const struct hub_request *request, long timeout_s);

/* Prefers GGUF files to a checkpoint, and without a quant in the request, Q4_K_M, then Q8_0, then the first. */
bool hub_select(const json_t *listing, const struct hub_request *request, struct hub_selection *selection);
