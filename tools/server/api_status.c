/* What the server is, and how busy. */
#include <string.h>

#include "routes.h"
#include "settings.h"

bool route_health(struct call *call) { return call_reply(call, json_pack("{s:s}", "status", "ok")); }

static json_t *describe_model(const struct server *server) {
    const struct llama_model *model = server->model;
    return json_pack("{s:O, s:s, s:I, s:s, s:{s:i, s:i, s:i, s:i, s:I, s:I}}", "id", server->name, "object", "model",
                     "created", (json_int_t)server->started, "owned_by", "cria", "meta", "vocab_type",
                     (int)llama_vocab_type(server->vocab), "n_vocab", llama_vocab_n_tokens(server->vocab),
                     "n_ctx_train", llama_model_n_ctx_train(model), "n_embd", llama_model_n_embd(model), "n_params",
                     (json_int_t)llama_model_n_params(model), "size", (json_int_t)llama_model_size(model));
}

bool route_models(struct call *call) {
    return call_reply(call, json_pack("{s:s, s:[o]}", "object", "list", "data", describe_model(call->server)));
}

bool route_model(struct call *call) {
    const char *name = strstr(call->request->path, "/models/") + strlen("/models/");
    if (strcmp(name, json_string_value(call->server->name)) != 0) return CALL_REFUSE(call, 404, "no model is %s", name);
    return call_reply(call, describe_model(call->server));
}

static json_t *text_or_empty(const char *text) { return json_from_bytes(text ? text : "", text ? strlen(text) : 0); }

static json_t *spelling_of(const struct llama_vocab *vocab, llama_token token) {
    return text_or_empty(token == LLAMA_TOKEN_NULL ? NULL : llama_vocab_get_text(vocab, token));
}

static json_int_t context_size(const struct server *server) {
    return server->engine ? (json_int_t)engine_capacity(server->engine) : llama_n_ctx_seq(server->embedding.ctx);
}

bool route_props(struct call *call) {
    struct server *server = call->server;
    const struct llama_vocab *vocab = server->vocab;
    struct settings defaults;
    json_t *described = settings_read(&defaults, server, NULL) ? settings_describe(&defaults) : NULL;
    settings_free(&defaults);
    return call_reply(call, json_pack("{s:{s:o, s:I}, s:i, s:O, s:o, s:o, s:o, s:o, s:{s:b, s:b}, s:s}",
                                      "default_generation_settings", "params", described, "n_ctx", context_size(server),
                                      "total_slots", server->options->n_parallel, "model_alias", server->name,
                                      "model_path", text_or_empty(server->options->model.source.path), "chat_template",
                                      text_or_empty(server->chat ? server->chat->usual.source : NULL), "bos_token",
                                      spelling_of(vocab, llama_vocab_bos(vocab)), "eos_token",
                                      spelling_of(vocab, llama_vocab_eos(vocab)), "modalities", "vision", false,
                                      "audio", false, "build_info", "cria-" CRIA_VERSION));
}

bool route_metrics(struct call *call) {
    const struct engine_stats stats = engine_stats(call->server->engine);
    const double prompt_s = (double)stats.prompt_us / 1e6, reply_s = (double)stats.reply_us / 1e6;
    const struct {
        const char *name, *help;
        double value;
    } metrics[] = {
        {"prompt_tokens_total", "Prompt tokens evaluated.", (double)stats.n_evaluated},
        {"prompt_tokens_cached_total", "Prompt tokens found in memory.", (double)stats.n_reused},
        {"prompt_seconds_total", "Time that replies took to their first token.", prompt_s},
        {"tokens_predicted_total", "Tokens generated.", (double)stats.n_generated},
        {"tokens_predicted_seconds_total", "Time that replies took from then on.", reply_s},
        {"n_decode_total", "Steps of the engine.", (double)stats.n_steps},
        {"prompt_tokens_seconds", "Mean speed of a prompt.", prompt_s > 0 ? (double)stats.n_evaluated / prompt_s : 0},
        {"predicted_tokens_seconds", "Mean speed of a reply.", reply_s > 0 ? (double)stats.n_generated / reply_s : 0},
        {"requests_processing", "Replies that have started.", (double)stats.n_running},
        {"requests_deferred", "Replies that wait to start.", (double)stats.n_waiting},
        {"kv_pages", "Pages of the context.", (double)stats.n_pages},
        {"kv_pages_free", "Pages that hold nothing.", (double)stats.n_free_pages},
    };
    bool ok = true;
    for (size_t i = 0; ok && i < GGML_COUNTOF(metrics); i++) {
        const char *name = metrics[i].name, *type = strstr(name, "_total") ? "counter" : "gauge";
        ok = text_printf(&call->response->body, "# HELP llamacpp:%s %s\n# TYPE llamacpp:%s %s\nllamacpp:%s %.15g\n",
                         name, metrics[i].help, name, type, name, metrics[i].value);
    }
    if (ok) http_add_header(call->response, "Content-Type", "text/plain; version=0.0.4");
    return ok;
}
