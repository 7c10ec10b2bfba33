/* A generator's parts. Private to this folder. */
#pragma once

#include "generation/job.h"

struct generator {
    struct llama_context *ctx;
    struct workplace workplace;
    struct drafter *drafter;
    struct llama_batch batch;
    size_t n_batch;
};
