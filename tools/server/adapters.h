/* The LoRA adapters that the flags loaded, and the scales that requests give them. */
#pragma once

#include <jansson.h>
#include <pthread.h>

#include "engine.h"
#include "model/adapters.h"

struct adapter_scales {
    float values[MAX_ADAPTERS];
};

struct adapters {
    struct adapter_list list;       /* with the scales that the context has; these belong to whoever uses it */
    struct adapter_scales defaults; /* guarded by the mutex */
    pthread_mutex_t mutex;
};

/* Once the list is filled. With `starts_off`, the default scales are zero. */
void adapters_init(struct adapters *adapters, bool starts_off);

/* Reads [{"id": 0, "scale": 0.5}, ...], where the adapters left out get zero. NULL gives the defaults. */
bool adapters_read_scales(struct adapters *adapters, const json_t *list, struct adapter_scales *scales);

/* Needs the engine's turn or, without an engine, sole use of the context. Replies under other scales finish first. */
bool adapters_select(struct adapters *adapters, const struct adapter_scales *scales, struct llama_context *ctx,
                     struct engine *engine);
