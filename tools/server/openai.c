#include "openai.h"

#include "figures.h"

const char *openai_finish_reason(const struct choice *choice) {
    if (choice_is_cut_short(choice)) return "length";
    return choice_calls_tools(choice) ? "tool_calls" : "stop";
}

/* A response or a chunk of the kind `object`. Takes over `choices`. */
static json_t *openai_envelope(const struct completion *completion, const char *object, json_t *choices) {
    return json_pack("{s:s+, s:s, s:I, s:O, s:s, s:o}", "id", completion->chat.format ? "chatcmpl-" : "cmpl-",
                     completion->id, "object", object, "created", (json_int_t)completion->created, "model",
                     completion->server->name, "system_fingerprint", "cria-" CRIA_VERSION, "choices", choices);
}

static json_t *with_usage(const struct completion *completion, json_t *envelope) {
    return json_keep_if(json_put(envelope, "usage", usage_as_openai(completion)) &&
                            json_put(envelope, "timings", timings_of(completion->choices)),
                        envelope);
}

json_t *openai_whole(struct completion *completion, const char *object,
                     json_t *(*describe)(struct completion *completion, struct choice *choice)) {
    json_t *choices = json_array();
    bool ok = true;
    for (size_t i = 0; ok && i < completion->n_choices; i++) {
        ok = json_push(choices, describe(completion, &completion->choices[i]));
    }
    return with_usage(completion, openai_envelope(completion, object, json_keep_if(ok, choices)));
}

bool openai_send(struct completion *completion, const char *object, const struct choice *choice, json_t *described) {
    const bool is_last = json_member(described, "finish_reason");
    json_t *chunk = openai_envelope(completion, object, json_pack("[o]", described));
    return append_event(completion->out, NULL,
                        json_keep_if(!is_last || json_put(chunk, "timings", timings_of(choice)), chunk));
}

bool openai_end_stream(struct completion *completion, const char *object) {
    const json_t *wants_usage = json_member(json_member(completion->body, "stream_options"), "include_usage");
    return (!json_is_true(wants_usage) ||
            append_event(completion->out, NULL,
                         with_usage(completion, openai_envelope(completion, object, json_array())))) &&
           text_append_string(completion->out, "data: [DONE]\n\n");
}
