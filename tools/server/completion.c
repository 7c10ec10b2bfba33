#include "completion.h"

#include <stdlib.h>
#include <string.h>

struct completion *completion_create(const struct call *call, const struct dialect *dialect, json_t *body) {
    struct completion *completion = body ? ggml_heap_alloc(1, sizeof *completion) : NULL;
    if (!completion) {
        json_decref(body);
        return NULL;
    }
    *completion = (struct completion){.server = call->server, .dialect = dialect, .body = body, .created = time(NULL)};
    if (draw_id(completion->id) && settings_read(&completion->settings, call->server, body)) return completion;
    completion_free(completion);
    return NULL;
}

void completion_free(struct completion *completion) {
    if (!completion) return;
    order_free(completion->order);
    for (size_t i = 0; i < completion->n_choices; i++) chat_parser_free(completion->choices[i].parser);
    free(completion->choices);
    for (size_t i = 0; i < completion->n_prompts; i++) tokens_free(&completion->prompts[i]);
    free(completion->prompts);
    chat_constraint_free(&completion->constraint);
    chat_prompt_free(&completion->chat);
    settings_free(&completion->settings);
    json_decref(completion->body);
    free(completion);
}

/* Truncation drops the middle, and leaves a quarter of the context for the reply. */
static bool fit_prompt(struct completion *completion, struct call *call, struct tokens *prompt) {
    const size_t capacity = engine_capacity(completion->server->engine), size = capacity - capacity / 4;
    if (prompt->size <= capacity) return true;
    if (!completion->settings.truncate) {
        call->error_details = json_pack("{s:s, s:I, s:I}", "type", "exceed_context_size_error", "n_prompt_tokens",
                                        (json_int_t)prompt->size, "n_ctx", (json_int_t)capacity);
        return ggml_set_error(GGML_ERROR_LIMIT, "the prompt has %zu tokens, but the context holds %zu", prompt->size,
                              capacity);
    }
    const int32_t n_keep = completion->settings.n_keep;
    const size_t n_bos = prompt->data[0] == llama_vocab_bos(completion->server->vocab);
    const size_t kept = n_keep < 0 ? size / 2 : GGML_MIN(n_bos + n_keep, size / 2);
    memmove(prompt->data + kept, prompt->data + prompt->size - (size - kept), (size - kept) * sizeof *prompt->data);
    prompt->size = size;
    return completion->was_truncated = true;
}

/* The choices of one prompt differ by their seeds. */
static void describe_choice(const struct completion *completion, size_t index, struct generation_request *request,
                            struct sampling_options *sampling) {
    const struct settings *settings = &completion->settings;
    *sampling = settings->sampling;
    if (sampling->seed != LLAMA_DEFAULT_SEED) {
        sampling->seed = ((uint64_t)sampling->seed + index % settings->n_choices) % LLAMA_DEFAULT_SEED;
    }
    *request = (struct generation_request){
        .prompt = &completion->prompts[index / settings->n_choices],
        .sampling = sampling,
        .stops = settings->stops,
        .n_stops = settings->n_stops,
        .max_tokens = settings->max_tokens,
        .special = completion->chat.format,
        .context_shift = completion->server->options->context_shift,
        .no_reuse = !settings->reuses,
        .is_pinned = settings->slot >= 0,
        .slot = settings->slot,
        .n_keep = settings->n_keep,
        .chances_per_token = 1 + GGML_MIN(settings->n_top, llama_vocab_n_tokens(completion->server->vocab)),
    };
}

static bool submit(struct completion *completion, size_t count, int socket) {
    struct server *server = completion->server;
    struct engine *engine = server->engine;
    struct generation_request *requests = ggml_heap_alloc(count, sizeof *requests);
    struct sampling_options *samplings = ggml_heap_alloc(count, sizeof *samplings);
    if (requests && samplings) {
        for (size_t i = 0; i < count; i++) describe_choice(completion, i, &requests[i], &samplings[i]);
        engine_take_turn(engine);
        if (adapters_select(&server->generating, &completion->settings.scales, engine)) {
            completion->order = engine_submit(engine, requests, count, socket);
        }
        engine_end_turn(engine);
    }
    free(requests);
    free(samplings);
    return completion->order;
}

static bool start(struct completion *completion, struct call *call) {
    const size_t count = completion->n_prompts * completion->settings.n_choices;
    for (size_t i = 0; i < completion->n_prompts; i++) {
        if (!fit_prompt(completion, call, &completion->prompts[i])) return false;
    }
    completion->choices = ggml_heap_alloc(count, sizeof *completion->choices);
    if (!completion->choices || !submit(completion, count, call->request->socket)) return false;
    for (; completion->n_choices < count; completion->n_choices++) {
        const size_t i = completion->n_choices;
        completion->choices[i] = (struct choice){.index = i, .output = order_output(completion->order, i)};
        if (!completion->chat.format) continue;
        completion->choices[i].parser = chat_parser_create(&completion->chat, completion->tools);
        if (!completion->choices[i].parser) return false;
    }
    return true;
}

static bool advance(struct completion *completion) {
    for (struct choice *choice = completion->choices; choice < completion->choices + completion->n_choices; choice++) {
        if (!choice->has_ended && !choice_advance(completion, choice)) return false;
    }
    return true;
}

/* A stream begins with the first token, when the cached share of the prompt is known. */
static bool continue_stream(void *state, struct text *out) {
    struct completion *completion = state;
    const struct dialect *dialect = completion->dialect;
    const bool is_first = !completion->out;
    completion->out = out;
    order_wait(completion->order, true);
    const bool ok = (!is_first || !dialect->begin || dialect->begin(completion)) && advance(completion);
    if (ok && completion->n_ended < completion->n_choices) return true;
    if (ok && (!dialect->end || dialect->end(completion))) return false;
    append_event(out, dialect->errors == ERRORS_ANTHROPIC ? "error" : NULL,
                 describe_error(dialect->errors, &(int){0}, NULL));
    return false;
}

static void close_stream(void *completion) { completion_free(completion); }

bool completion_run(struct completion *completion, struct call *call, bool is_ready) {
    bool ok = completion && is_ready && start(completion, call);
    if (ok && completion->settings.stream) {
        http_add_header(call->response, "Content-Type", "text/event-stream; charset=utf-8");
        http_add_header(call->response, "Cache-Control", "no-cache");
        call->response->stream = (struct http_stream){continue_stream, close_stream, completion};
        return true;
    }
    while (ok && completion->n_ended < completion->n_choices) {
        order_wait(completion->order, false);
        ok = advance(completion);
    }
    ok = ok && call_reply(call, completion->dialect->whole(completion));
    completion_free(completion);
    return ok;
}
