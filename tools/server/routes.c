#include "routes.h"

#include <fnmatch.h>
#include <string.h>

enum needs { NEEDS_NO_KEY = 1, NEEDS_ENGINE = 2, NEEDS_ARRAY = 4 };

/* Each path also answers under /v1. */
static const struct route {
    const char *method, *pattern;
    route_handler handle;
    unsigned needs;
} routes[] = {
    {"POST", "/chat/completions", route_chat_completions, NEEDS_ENGINE},
    {"POST", "/v1/completions", route_text_completions, NEEDS_ENGINE},
    {"POST", "/responses", route_responses, NEEDS_ENGINE},
    {"POST", "/messages", route_messages, NEEDS_ENGINE},
    {"POST", "/messages/count_tokens", route_count_tokens, NEEDS_ENGINE},
    {"POST", "/completion", route_completion, NEEDS_ENGINE},
    {"POST", "/completions", route_completion, NEEDS_ENGINE},
    {"POST", "/infill", route_infill, NEEDS_ENGINE},
    {"POST", "/apply-template", route_apply_template, NEEDS_ENGINE},
    {"POST", "/tokenize", route_tokenize, 0},
    {"POST", "/detokenize", route_detokenize, 0},
    {"POST", "/v1/embeddings", route_openai_embeddings, 0},
    {"POST", "/embedding", route_embeddings, 0},
    {"POST", "/embeddings", route_embeddings, 0},
    {"POST", "/rerank", route_rerank, 0},
    {"POST", "/reranking", route_rerank, 0},
    {"GET", "/lora-adapters", route_adapters, 0},
    {"POST", "/lora-adapters", route_set_adapters, NEEDS_ARRAY},
    {"GET", "/health", route_health, NEEDS_NO_KEY},
    {"GET", "/models", route_models, 0},
    {"GET", "/models/*", route_model, 0},
    {"GET", "/props", route_props, 0},
    {"GET", "/slots", route_slots, NEEDS_ENGINE},
    {"POST", "/slots/*", route_slot_action, NEEDS_ENGINE},
    {"GET", "/metrics", route_metrics, NEEDS_ENGINE},
    {"GET", "/", route_page, NEEDS_NO_KEY},
    {"GET", "/page/*", route_page, NEEDS_NO_KEY},
};

static bool matches(const char *pattern, const char *path) {
    return fnmatch(pattern, path, 0) == 0 || (strncmp(path, "/v1/", 4) == 0 && fnmatch(pattern, path + 3, 0) == 0);
}

static const struct route *find_route(struct call *call) {
    const struct http_request *request = call->request;
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method, *allowed = NULL;
    for (const struct route *route = routes; route < routes + GGML_COUNTOF(routes); route++) {
        if (!matches(route->pattern, request->path)) continue;
        if (strcmp(route->method, method) == 0) return route;
        allowed = route->method;
    }
    if (allowed) http_add_header(call->response, "Allow", allowed);
    CALL_REFUSE(call, allowed ? 405 : 404, "there is no route %.20s %.200s", request->method, request->path);
    return NULL;
}

static bool read_body(struct call *call, bool is_array) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    const struct text *body = &call->request->body;
    if (call->request->is_too_large) return CALL_REFUSE(call, 413, "the body is over %d MiB", HTTP_MAX_BODY >> 20);
    const size_t start = strncmp(text_string(body), byte_order_mark, 3) == 0 ? 3 : 0;
    call->body = body->size ? json_parse(body->data + start, body->size - start) : json_object();
    if (!call->body) return ggml_prefix_error("the body");
    return json_typeof(call->body) == (is_array ? JSON_ARRAY : JSON_OBJECT) ||
           CALL_REFUSE(call, 400, "the body must be a JSON %s", is_array ? "array" : "object");
}

static bool enter_model(struct call *call) {
    const bool entered = recovery_enter(call->server);
    if (entered) call->response->on_end = recovery_leave;
    if (!entered) call->error_status = 503;
    return entered;
}

static bool serve(struct call *call) {
    const struct server *server = call->server;
    if (!access_admits_origin(&server->access, call->request, call->response)) {
        return CALL_REFUSE(call, 403, "pages of other origins may not use this server; see --cors-origins");
    }
    if (strcmp(call->request->method, "OPTIONS") == 0) {
        http_add_header(call->response, "Access-Control-Allow-Methods", "GET, POST");
        return true;
    }
    const struct route *route = find_route(call);
    if (!route) return false;
    if (!(route->needs & NEEDS_NO_KEY) && !access_has_key(&server->access, call->request)) {
        return CALL_REFUSE(call, 401, "the API key is missing or wrong");
    }
    if (route->handle != route_page && !enter_model(call)) return false;
    if (route->needs & NEEDS_ENGINE && !server->engine) {
        return CALL_REFUSE(call, 400, "this server gives embeddings or ranks, and generates no text");
    }
    return (strcmp(route->method, "POST") != 0 || read_body(call, route->needs & NEEDS_ARRAY)) && route->handle(call);
}

void routes_dispatch(void *server, const struct http_request *request, struct http_response *response) {
    struct call call = {.server = server, .request = request, .response = response};
    ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory"); /* jansson's constructors fail without a word */
    response->status = 200;
    if (!serve(&call)) {
        const enum error_style style = matches("/messages*", request->path) ? ERRORS_ANTHROPIC : ERRORS_OPENAI;
        text_truncate(&response->body, 0);
        call_reply(&call, describe_error(style, &call.error_status, call.error_details));
        response->status = call.error_status;
        if (response->status == 503) http_add_header(response, "Retry-After", "1");
    }
    ggml_log_line(GGML_LOG_LEVEL_INFO, "%.20s %.*s: %d", request->method, (int)strcspn(request->path, "\r\n\033"),
                  request->path, response->status);
    json_decref(call.body);
    json_decref(call.error_details);
}
