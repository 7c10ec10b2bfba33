#include "console/session.h"

#include <stdlib.h>

#include "console/input.h"
#include "util/interrupt.h"

enum { UNTIL_CONTEXT_IS_FULL = -2 };

static bool read_texts(struct session *session) {
    const struct console_options *options = session->options;
    if (input_is_given(options->negative_prompt) && !console_is_guided(options)) {
        return ggml_set_error(GGML_ERROR_INVALID, "a negative prompt needs a --cfg-scale other than 1");
    }
    for (size_t i = 0; i < options->stops.count; i++) {
        struct text stop = {0};
        const bool ok = input_read((struct text_source){.text = options->stops.values[i]}, options->escape, &stop);
        session->stops[i] = stop.data;
        if (!ok) return false;
        if (!stop.size) return ggml_set_error(GGML_ERROR_INVALID, "a stop string is empty");
    }
    return input_read(options->negative_prompt, options->escape, &session->negative_prompt);
}

bool session_open(struct session *session, struct console_options *options) {
    *session = (struct session){.options = options, .spells_control_tokens = options->special};
    if (!read_texts(session)) return false;
    session->model = model_options_load(&options->model);
    if (!session->model) return false;
    session->vocab = llama_model_get_vocab(session->model);
    sampling_flags_apply_recommendations(&options->sampling, session->model);

    struct llama_context_params *params = &options->model.context;
    params->n_seq_max = console_is_guided(options) ? 2 : 1;
    params->abort_callback = interrupt_abort_callback;
    session->ctx = model_options_create_context(&options->model, session->model);
    draft_options_fetch_like(&options->generator.draft, &options->model.source);
    session->generator = session->ctx ? generator_create(session->ctx, &options->generator) : NULL;
    return session->generator;
}

void session_close(struct session *session) {
    if (!session->options) return;
    generator_free(session->generator);
    llama_free(session->ctx);
    llama_model_free(session->model);
    text_free(&session->negative_prompt);
    for (size_t i = 0; i < GGML_COUNTOF(session->stops); i++) free(session->stops[i]);
    sampling_options_free(&session->options->sampling.options);
}

struct generation *session_submit(const struct session *session, const struct tokens *prompt,
                                  const struct tokens *negative_prompt) {
    const struct console_options *options = session->options;
    const struct generation_request request = {
        .prompt = prompt,
        .negative_prompt = console_is_guided(options) ? negative_prompt : NULL,
        .sampling = &options->sampling.options,
        .stops = (const char *const *)session->stops,
        .n_stops = options->stops.count,
        .max_tokens = options->max_tokens,
        .special = session->spells_control_tokens,
        .context_shift = options->context_shift && options->max_tokens != UNTIL_CONTEXT_IS_FULL,
        .n_keep = options->n_keep,
    };
    return generator_submit(session->generator, &request);
}

bool session_stream(const struct session *session, struct generation *generation, session_reader read,
                    void *user_data) {
    const struct generation_output *output = generation_output(generation);
    bool ok = true;
    interrupt_catch();
    for (size_t seen = 0; ok && output->state == GENERATION_UNFINISHED; seen = output->text.size) {
        ok = generator_step(session->generator) || interrupt_pending();
        if (interrupt_pending()) generation_cancel(generation);
        ok = ok && (output->text.size == seen || read(output->text.data + seen, output->text.size - seen, user_data));
    }
    interrupt_clear();
    return ok &&
           (output->state != GENERATION_FAILED || ggml_set_error(output->error.kind, "%s", output->error.message));
}

static double per_second(size_t count, int64_t microseconds) {
    return (double)count * 1e6 / (double)GGML_MAX(microseconds, 1);
}

bool session_describe_speed(const struct generation_output *output, struct text *out) {
    const size_t n_new = output->n_prompt - output->n_reused, n_reply = output->tokens.size;
    if (!n_reply) return text_append_string(out, "no tokens generated");
    /* The first token of the reply comes with the prompt. */
    return text_printf(out, "prompt: %zu token%s at %.0f/s", n_new, n_new == 1 ? "" : "s",
                       per_second(n_new, output->prompt_us)) &&
           (!output->n_reused || text_printf(out, " (%zu cached)", output->n_reused)) &&
           (n_reply == 1 ? text_append_string(out, ", reply: 1 token")
                         : text_printf(out, ", reply: %zu tokens at %.1f/s", n_reply,
                                       per_second(n_reply - 1, output->reply_us))) &&
           (!output->n_drafted ||
            text_printf(out, " (%zu of %zu drafted were right)", output->n_draft_accepted, output->n_drafted));
}
