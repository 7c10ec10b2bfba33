/* Fetches a model from a Hugging Face repository into the cache. HF_ENDPOINT names another hub. */
#pragma once

#include "ggml.h"

struct hub_request {
    const char *repo;  /* owner/name */
    const char *quant; /* optional: picks among GGUF files, as in Q4_K_M */
    const char *file;  /* optional: the path of a GGUF file in the repository */
    const char *token; /* optional */
    bool offline;
    /* May refuse a checkpoint while its folder holds only config.json. */
    bool (*accepts)(const struct hub_request *request, const char *folder);
};

/* Returns a path to free: a GGUF file, the first if it is split, or a checkpoint folder. Only files that the cache
 * lacks are downloaded. When the hub does not answer, the revision that was last fetched serves. */
char *hub_fetch(const struct hub_request *request);
