#include "figures.h"

#include "fields.h"

struct usage usage_of(const struct completion *completion) {
    struct usage usage = {0};
    for (size_t i = 0; i < completion->n_choices; i++) {
        const struct generation_output *output = completion->choices[i].output;
        usage.n_generated += (json_int_t)output->tokens.size;
        if (i % completion->settings.n_choices) continue;
        usage.n_prompt += (json_int_t)output->n_prompt;
        usage.n_cached += (json_int_t)output->n_reused;
    }
    return usage;
}

json_t *usage_as_openai(const struct completion *completion) {
    const struct usage usage = usage_of(completion);
    return json_pack("{s:I, s:I, s:I, s:{s:I}}", "prompt_tokens", usage.n_prompt, "completion_tokens",
                     usage.n_generated, "total_tokens", usage.n_prompt + usage.n_generated, "prompt_tokens_details",
                     "cached_tokens", usage.n_cached);
}

static json_t *ratio(double dividend, double divisor) {
    return json_float(divisor > 0 ? (float)(dividend / divisor) : 0);
}

/* The first token of a reply comes with the prompt, so the reply's rate leaves it out. */
json_t *timings_of(const struct choice *choice) {
    const struct generation_output *output = choice->output;
    const json_int_t n_new = (json_int_t)(output->n_prompt - output->n_reused),
                     n_reply = (json_int_t)output->tokens.size;
    const double prompt_ms = (double)output->prompt_us / 1e3, reply_ms = (double)output->reply_us / 1e3;
    const double n_timed = (double)GGML_MAX(n_reply - 1, 0);
    return json_pack("{s:I, s:I, s:I, s:I, s:f, s:o, s:o, s:I, s:f, s:o, s:o}", "draft_n",
                     (json_int_t)output->n_drafted, "draft_n_accepted", (json_int_t)output->n_draft_accepted, "cache_n",
                     (json_int_t)output->n_reused, "prompt_n", n_new, "prompt_ms", prompt_ms, "prompt_per_token_ms",
                     ratio(prompt_ms, (double)n_new), "prompt_per_second", ratio(1e3 * (double)n_new, prompt_ms),
                     "predicted_n", n_reply, "predicted_ms", reply_ms, "predicted_per_token_ms",
                     ratio(reply_ms, n_timed), "predicted_per_second", ratio(1e3 * n_timed, reply_ms));
}

json_t *json_byte_values(const struct text *bytes) {
    json_t *values = json_array();
    bool ok = true;
    for (size_t i = 0; ok && i < bytes->size; i++) ok = json_push(values, json_integer((uint8_t)bytes->data[i]));
    return json_keep_if(ok, values);
}

static json_t *describe_chance(const struct llama_vocab *vocab, struct chance chance) {
    struct text piece = {0};
    json_t *described = text_append_piece(&piece, vocab, chance.token, true)
                            ? json_pack("{s:i, s:o, s:o, s:o}", "id", chance.token, "token", json_from_text(&piece),
                                        "bytes", json_byte_values(&piece), "logprob", json_float(chance.logprob))
                            : NULL;
    text_free(&piece);
    return described;
}

static json_t *describe_row(const struct llama_vocab *vocab, const struct chance *row, size_t size) {
    json_t *described = describe_chance(vocab, row[0]), *rivals = json_array();
    bool ok = json_put(described, "top_logprobs", rivals);
    for (size_t i = 1; ok && i < size; i++) ok = json_push(rivals, describe_chance(vocab, row[i]));
    return json_keep_if(ok, described);
}

json_t *take_logprobs(const struct completion *completion, struct choice *choice) {
    const struct generation_output *output = choice->output;
    const size_t first = choice->n_tokens_sent, count = output->tokens.size - (output->state == GENERATION_ENDED);
    choice->n_tokens_sent = output->tokens.size;
    if (completion->settings.n_top < 0) return json_null();
    json_t *rows = json_array();
    bool ok = true;
    for (size_t i = first; ok && i < count; i++) {
        const size_t size = output->chances.size / output->tokens.size;
        ok = json_push(rows, describe_row(completion->server->vocab, output->chances.data + i * size, size));
    }
    return json_keep_if(ok, rows);
}
