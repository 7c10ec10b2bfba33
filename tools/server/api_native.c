/* llama.cpp's /completion and /infill. */
#include "fields.h"
#include "figures.h"
#include "infill.h"
#include "prompts.h"
#include "routes.h"

static json_t *describe(struct completion *completion, struct choice *choice, const char *text, size_t size,
                        bool stop) {
    const struct generation_output *output = choice->output;
    json_t *ids = json_array();
    json_t *part = json_pack("{s:i, s:s%, s:o, s:b, s:I, s:I}", "index", (int)choice->index, "content", text, size,
                             "tokens", ids, "stop", stop, "tokens_predicted", (json_int_t)output->tokens.size,
                             "tokens_evaluated", (json_int_t)output->n_prompt);
    const bool wants_ids = completion->settings.stream || json_is_true(json_member(completion->body, "return_tokens"));
    bool ok = part;
    for (size_t i = choice->n_tokens_sent; ok && wants_ids && i < output->tokens.size; i++) {
        ok = json_push(ids, json_integer(output->tokens.data[i]));
    }
    json_t *logprobs = take_logprobs(completion, choice);
    if (!json_is_null(logprobs)) ok &= json_put(part, "completion_probabilities", logprobs);
    return json_keep_if(ok, part);
}

static json_t *describe_ending(struct completion *completion, struct choice *choice, const char *text, size_t size) {
    const struct generation_output *output = choice->output;
    const bool at_word = output->state == GENERATION_STOPPED;
    const char *type = at_word ? "word" : choice_is_cut_short(choice) ? "limit" : "eos";
    json_t *settings = settings_describe(&completion->settings);
    json_put(settings, "seed", json_integer(output->seed));
    json_t *ending = json_pack(
        "{s:i, s:O, s:s, s:s, s:b, s:I, s:o, s:o}", "id_slot", (int)output->slot, "model", completion->server->name,
        "stop_type", type, "stopping_word", at_word ? completion->settings.stops[output->stop_index] : "", "truncated",
        completion->was_truncated || output->state == GENERATION_CONTEXT_FULL, "tokens_cached",
        (json_int_t)output->n_reused, "generation_settings", settings, "timings", timings_of(choice));
    json_t *part = describe(completion, choice, text, size, true);
    return json_keep_if(json_object_update_new(part, ending) == 0, part);
}

static json_t *whole(struct completion *completion) {
    json_t *results = json_array();
    bool ok = true;
    for (struct choice *choice = completion->choices; ok && choice < completion->choices + completion->n_choices;
         choice++) {
        const struct text *text = &choice->output->text;
        ok = json_push(results, describe_ending(completion, choice, text_string(text), text->size));
    }
    if (!ok || completion->n_choices > 1) return json_keep_if(ok, results);
    json_t *only = json_incref(json_array_get(results, 0));
    json_decref(results);
    return only;
}

static bool grow_block(struct completion *completion, struct choice *choice, const char *text, size_t size) {
    return append_event(completion->out, NULL, describe(completion, choice, text, size, false));
}

static bool end_choice(struct completion *completion, struct choice *choice) {
    return append_event(completion->out, NULL, describe_ending(completion, choice, "", 0));
}

static const struct dialect dialect = {.whole = whole, .grow_block = grow_block, .end_choice = end_choice};

static struct completion *create(const struct call *call) {
    int32_t n_top = 0;
    if (!field_int(call->body, "n_probs", 0, MAX_TOP_TOKENS, &n_top)) return NULL;
    struct completion *completion = completion_create(call, &dialect, json_incref(call->body));
    if (completion && n_top) completion->settings.n_top = n_top;
    return completion;
}

bool route_completion(struct call *call) {
    struct completion *completion = create(call);
    return completion_run(completion, call, completion && completion_read_prompts(completion));
}

bool route_infill(struct call *call) {
    struct completion *completion = create(call);
    return completion_run(completion, call,
                          completion && completion_make_prompts(completion, 1) &&
                              infill_make_prompt(call->server, call->body, completion->prompts));
}
