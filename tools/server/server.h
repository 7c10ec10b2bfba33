/* What all requests share. Apart from the engine and the adapters, nothing in it changes while serving. */
#pragma once

#include "access.h"
#include "adapters.h"

struct server {
    struct server_options *options;
    struct access access;
    struct llama_model *model;
    const struct llama_vocab *vocab;
    struct llama_context *ctx;
    struct chat_template *chat;
    struct engine *engine; /* NULL, like the template, in a server of embeddings or ranks */
    struct adapters *adapters;
    json_t *name; /* of the model */
    time_t started;
};

/* Close it even if this fails. */
bool server_open(struct server *server, struct server_options *options);
void server_close(struct server *server);
