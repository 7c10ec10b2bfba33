/* What all requests share. Apart from the contexts, the engine and the adapters, nothing in it changes while a
 * request uses it. */
#pragma once

#include "access.h"
#include "adapters.h"
#include "recovery.h"

struct server {
    struct server_options *options;
    struct access access;
    struct llama_model *model;
    const struct llama_vocab *vocab;
    struct adapted_context generating, embedding; /* either may have no context */
    struct chat_template *chat;
    struct engine *engine; /* NULL, like the template, if no context generates */
    struct adapters adapters;
    json_t *name; /* of the model */
    time_t started;
    struct recovery recovery;
};

/* Close it even if this fails. */
bool server_open(struct server *server, struct server_options *options);
void server_close(struct server *server);

/* The part of both that concerns the model. Unload it even if loading fails. */
bool server_load(struct server *server);
void server_unload(struct server *server);
