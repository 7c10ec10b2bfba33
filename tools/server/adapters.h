/* The LoRA adapters that the flags loaded, and the scales that requests give them. */
#pragma once

#include <jansson.h>
#include <pthread.h>

#include "engine.h"
#include "model/adapters.h"

struct adapter_scales {
    float values[MAX_ADAPTERS];
};

/* A context, and its adapters with the scales that it has now. It belongs to whoever is using the context. */
struct adapted_context {
    struct llama_context *ctx;
    struct adapter_list list;
};

struct adapters {
    const struct adapter_list *list; /* only its count and paths are read */
    struct adapter_scales defaults;  /* guarded by the mutex */
    pthread_mutex_t mutex;
};

/* With `starts_off`, the default scales are zero. */
void adapters_init(struct adapters *adapters, const struct adapter_list *list, bool starts_off);

/* Reads [{"id": 0, "scale": 0.5}, ...], where the adapters left out get zero. NULL gives the defaults. */
bool adapters_read_scales(struct adapters *adapters, const json_t *list, struct adapter_scales *scales);

/* Needs the engine's turn or, without an engine, sole use of the context. Replies under other scales finish first. */
bool adapters_select(struct adapted_context *context, const struct adapter_scales *scales, struct engine *engine);
