/* OpenAI's text completions. */
#include "fields.h"
#include "figures.h"
#include "openai.h"
#include "prompts.h"
#include "routes.h"

#define OBJECT "text_completion"

static json_t *rivals_by_text(const json_t *row) {
    json_t *rivals = json_object(), *rival;
    size_t i;
    json_array_foreach(json_object_get(row, "top_logprobs"), i, rival) {
        const char *token = json_member_string(rival, "token");
        if (!json_object_get(rivals, token)) json_object_set(rivals, token, json_object_get(rival, "logprob"));
    }
    return rivals;
}

/* Has OpenAI's columns for this route, and the rows that llama.cpp gives. */
static json_t *logprobs_of(struct completion *completion, struct choice *choice) {
    json_t *rows = take_logprobs(completion, choice), *row;
    if (!json_is_array(rows)) return rows;
    json_t *tokens = json_array(), *logprobs = json_array(), *rivals = json_array();
    json_t *columns = json_pack("{s:o, s:o, s:o, s:o}", "tokens", tokens, "token_logprobs", logprobs, "top_logprobs",
                                rivals, "content", rows);
    bool ok = columns;
    for (size_t i = 0; ok && (row = json_array_get(rows, i)); i++) {
        ok = json_push(tokens, json_incref(json_object_get(row, "token"))) &&
             json_push(logprobs, json_incref(json_object_get(row, "logprob"))) &&
             json_push(rivals, rivals_by_text(row));
    }
    return json_keep_if(ok, columns);
}

static json_t *describe(struct completion *completion, struct choice *choice, const char *text, size_t size,
                        const char *finish_reason) {
    return json_pack("{s:i, s:s%, s:o, s:s?}", "index", (int)choice->index, "text", text, size, "logprobs",
                     logprobs_of(completion, choice), "finish_reason", finish_reason);
}

static json_t *describe_choice(struct completion *completion, struct choice *choice) {
    const struct text *text = &choice->output->text;
    return describe(completion, choice, text_string(text), text->size, openai_finish_reason(choice));
}

static json_t *whole(struct completion *completion) { return openai_whole(completion, OBJECT, describe_choice); }

static bool grow_block(struct completion *completion, struct choice *choice, const char *text, size_t size) {
    return openai_send(completion, OBJECT, choice, describe(completion, choice, text, size, NULL));
}

static bool end_choice(struct completion *completion, struct choice *choice) {
    return openai_send(completion, OBJECT, choice, describe(completion, choice, "", 0, openai_finish_reason(choice)));
}

static bool end(struct completion *completion) { return openai_end_stream(completion, OBJECT); }

static const struct dialect dialect = {.whole = whole, .grow_block = grow_block, .end_choice = end_choice, .end = end};

static bool read_request(struct completion *completion) {
    const json_t *body = completion->body;
    if (json_is_true(json_member(body, "echo")) || json_string_length(json_member(body, "suffix")) ||
        json_number_value(json_member(body, "best_of")) > completion->settings.n_choices) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED,
                              "echo, best_of and suffix are not supported; /infill takes a suffix");
    }
    return field_int(body, "logprobs", 0, MAX_TOP_TOKENS, &completion->settings.n_top) &&
           completion_read_prompts(completion);
}

bool route_text_completions(struct call *call) {
    struct completion *completion = completion_create(call, &dialect, json_incref(call->body));
    return completion_run(completion, call, completion && read_request(completion));
}
