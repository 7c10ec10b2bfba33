#include "server.h"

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
        sampler_create(server->vocab, (int32_t)llama_n_ctx(server->generating.ctx), &server->options->sampling.options);
    const bool ok = sampler;
    sampler_free(sampler);
    return ok;
}

static bool prepare_generation(struct server *server) {
    const struct server_options *options = server->options;
    server->chat = check_sampling(server) ? chat_template_load(server->model, &options->chat) : NULL;
    if (!server->chat) return false;
    server->engine =
        engine_create(server->generating.ctx, &options->generator, (size_t)options->n_parallel + options->max_queue);
    return server->engine;
}

static bool open_context(struct server *server, struct adapted_context *context, bool embeds) {
    struct model_options options = server->options->model;
    options.context.embeddings = embeds;
    if (embeds) options.context.n_batch = UINT32_MAX; /* an input is one batch, and may fill the context */
    if (!embeds) options.context.pooling_type = LLAMA_POOLING_TYPE_UNSPECIFIED;
    if (server->options->ranks) options.context.pooling_type = LLAMA_POOLING_TYPE_RANK;
    context->ctx = model_options_create_adapted_context(&options, server->model, &context->list);
    return context->ctx;
}

static void close_context(struct adapted_context *context) {
    llama_free(context->ctx);
    adapter_list_release(&context->list);
    *context = (struct adapted_context){0};
}

/* An encoder, or a model that pools by itself, is made for embeddings or ranks, so it needs no flag. */
static bool prepare(struct server *server) {
    const struct server_options *options = server->options;
    if (!open_context(server, &server->generating, false)) return false;
    const bool generates = llama_get_causal_attn(server->generating.ctx) &&
                           llama_pooling_type(server->generating.ctx) == LLAMA_POOLING_TYPE_NONE;
    if (!generates) close_context(&server->generating);
    if ((options->embeds || !generates) && !open_context(server, &server->embedding, true)) return false;
    adapters_init(&server->adapters, generates ? &server->generating.list : &server->embedding.list,
                  options->adapters_start_off);
    return !generates || prepare_generation(server);
}

bool server_load(struct server *server) {
    server->model = model_options_load(&server->options->model);
    if (!server->model) return false;
    server->vocab = llama_model_get_vocab(server->model);
    sampling_flags_apply_recommendations(&server->options->sampling, server->model);
    return prepare(server);
}

void server_unload(struct server *server) {
    engine_free(server->engine);
    chat_template_free(server->chat);
    close_context(&server->generating);
    close_context(&server->embedding);
    llama_model_free(server->model);
    server->engine = NULL;
    server->chat = NULL;
    server->model = NULL;
}

bool server_open(struct server *server, struct server_options *options) {
    *server = (struct server){.options = options, .started = time(NULL), .recovery.door = PTHREAD_MUTEX_INITIALIZER};
    if (!access_init(&server->access, options) || !server_load(server)) return false;
    server->name = name_model(options);
    return server->name;
}

void server_close(struct server *server) {
    if (!server->options) return;
    server_unload(server);
    json_decref(server->name);
    access_free(&server->access);
    sampling_options_free(&server->options->sampling.options);
}
