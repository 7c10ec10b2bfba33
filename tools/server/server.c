#include "server.h"

#include <stdlib.h>
#include <string.h>

#include "sampling/sampler.h"
#include "util/folder.h"
#include "util/json.h"

static json_t *name_model(const struct server_options *options) {
    const struct model_source *source = &options->model.source;
    const char *name = options->alias ? options->alias : source->path ? path_base_name(source->path) : source->repo;
    if (!*name && source->path) name = source->path;
    return json_keep_if(true, json_from_bytes(name, strlen(name)));
}

/* A bad default should stop the start, not every request. */
static bool check_sampling(const struct server *server) {
    struct sampler *sampler =
        sampler_create(server->vocab, (int32_t)llama_n_ctx(server->ctx), &server->options->sampling.options);
    const bool ok = sampler;
    sampler_free(sampler);
    return ok;
}

static bool prepare_generation(struct server *server) {
    const struct server_options *options = server->options;
    server->chat = check_sampling(server) ? chat_template_load(server->model, &options->chat) : NULL;
    if (!server->chat) return false;
    server->engine = engine_create(server->ctx, &options->generator, (size_t)options->n_parallel + options->max_queue);
    return server->engine;
}

static bool create_context(struct server *server, bool embeds) {
    struct model_options *options = &server->options->model;
    llama_free(server->ctx);
    adapter_list_release(&server->adapters->list);
    *server->adapters = (struct adapters){0};
    options->context.embeddings = embeds;
    if (embeds) options->context.n_batch = UINT32_MAX; /* an input is one batch, and may fill the context */
    server->ctx = model_options_create_adapted_context(options, server->model, &server->adapters->list);
    adapters_init(server->adapters, server->options->adapters_start_off);
    return server->ctx;
}

/* A model that pools is made for embeddings, so it needs no flag. */
static bool prepare(struct server *server) {
    struct server_options *options = server->options;
    if (options->ranks) options->model.context.pooling_type = LLAMA_POOLING_TYPE_RANK;
    if (options->embeds || options->ranks) return create_context(server, true);
    if (!create_context(server, false)) return false;
    const bool generates = llama_pooling_type(server->ctx) == LLAMA_POOLING_TYPE_NONE && llama_get_memory(server->ctx);
    return generates ? prepare_generation(server) : create_context(server, true);
}

bool server_open(struct server *server, struct server_options *options) {
    *server = (struct server){.options = options, .started = time(NULL)};
    if (!access_init(&server->access, options)) return false;
    server->model = model_options_load(&options->model);
    if (!server->model) return false;
    server->vocab = llama_model_get_vocab(server->model);
    sampling_flags_apply_recommendations(&options->sampling, server->model);
    server->name = name_model(options);
    server->adapters = ggml_heap_alloc(1, sizeof *server->adapters);
    return server->name && server->adapters && prepare(server);
}

void server_close(struct server *server) {
    if (!server->options) return;
    engine_free(server->engine);
    chat_template_free(server->chat);
    llama_free(server->ctx);
    if (server->adapters) adapter_list_release(&server->adapters->list);
    free(server->adapters);
    llama_model_free(server->model);
    json_decref(server->name);
    access_free(&server->access);
    sampling_options_free(&server->options->sampling.options);
}
