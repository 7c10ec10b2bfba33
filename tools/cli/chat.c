#include "chat.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "chat/parser.h"
#include "console/input.h"
#include "console/print.h"
#include "flags/tool.h"
#include "sampling/sampler.h"

#define DIM "\033[2m"
#define PLAIN "\033[0m"

static bool wants_color(enum flag_mode mode) {
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    if (mode != FLAG_AUTO) return mode == FLAG_ON;
    return isatty(STDERR_FILENO) && !(refusal && *refusal) && terminal && strcmp(terminal, "dumb") != 0;
}

/* A bad grammar should show before the user types. */
static bool check_sampling(const struct session *session) {
    struct sampler *sampler = sampler_create(session->vocab, (int32_t)generator_capacity(session->generator),
                                             &session->options->sampling.options);
    const bool ok = sampler;
    sampler_free(sampler);
    return ok;
}

bool chat_open(struct chat *chat, struct cli_options *options) {
    *chat = (struct chat){.options = options, .color = wants_color(options->color)};
    struct conversation *conversation = &chat->conversation;
    if (!input_read(options->system, options->console.escape, &conversation->system) ||
        !session_open(&chat->session, &options->console) || !check_sampling(&chat->session)) {
        return false;
    }
    chat->session.spells_control_tokens = true; /* some of them mark reasoning */
    conversation->vocab = chat->session.vocab;
    conversation->messages = json_array();
    conversation->template = chat_template_load(chat->session.model, &options->chat);
    return conversation->template;
}

void chat_close(struct chat *chat) {
    conversation_free(&chat->conversation);
    session_close(&chat->session);
    text_free(&chat->attachments);
}

void chat_note(const struct chat *chat, const char *format, ...) {
    if (tool_is_quiet()) return;
    va_list args;
    va_start(args, format);
    fputs(chat->color ? DIM : "", stderr);
    vfprintf(stderr, format, args);
    fputs(chat->color ? PLAIN "\n" : "\n", stderr);
    va_end(args);
}

/* A reply on its way to the screen: reasoning goes to stderr, and the answer to stdout. */
struct display {
    const struct chat *chat;
    struct chat_parser *parser;
    size_t reasoning_shown, content_shown;
    bool in_reasoning;
};

static void end_reasoning(struct display *display) {
    if (display->in_reasoning) fputs("\n\n", stderr);
    display->in_reasoning = false;
}

static bool show_news(struct display *display) {
    const struct chat_reply *reply = chat_parser_reply(display->parser);
    const size_t reasoning = display->reasoning_shown, content = display->content_shown;
    display->reasoning_shown = reply->reasoning.size;
    display->content_shown = reply->content.size;
    if (reply->reasoning.size > reasoning && !tool_is_quiet()) {
        fputs(display->chat->color ? DIM : "", stderr);
        print_model_text(stderr, reply->reasoning.data + reasoning, reply->reasoning.size - reasoning);
        fputs(display->chat->color ? PLAIN : "", stderr);
        display->in_reasoning = true;
    }
    if (reply->content.size == content) return true;
    end_reasoning(display);
    return print_model_text(stdout, reply->content.data + content, reply->content.size - content);
}

static bool show_text(const char *text, size_t size, void *user_data) {
    struct display *display = user_data;
    if (!chat_parser_feed(display->parser, text, size)) return false;
    return display->chat->options->console.special ? print_model_text(stdout, text, size) : show_news(display);
}

static bool show_ending(struct display *display, const struct generation_output *output) {
    const struct chat *chat = display->chat;
    const bool raw = chat->options->console.special;
    if (!chat_parser_finish(display->parser) || (!raw && !show_news(display))) return false;
    end_reasoning(display);

    struct text ending = {0}, speed = {0};
    const bool spells_end = raw && output->state == GENERATION_ENDED;
    const bool ok = (!spells_end || text_append_piece(&ending, chat->session.vocab,
                                                      output->tokens.data[output->tokens.size - 1], true)) &&
                    text_append_string(&ending, "\n") && print_model_text(stdout, ending.data, ending.size) &&
                    session_describe_speed(output, &speed);
    if (output->state == GENERATION_CANCELLED) chat_note(chat, "[interrupted]");
    if (output->state == GENERATION_CONTEXT_FULL) {
        chat_note(chat, "[cut short: the context of %zu tokens is full; raise -c, or add --context-shift]",
                  generator_capacity(chat->session.generator));
    }
    if (ok && chat->options->show_timings && output->tokens.size) chat_note(chat, "[%s]", speed.data);
    machine_print_profile(&chat->options->console.model.machine);
    ggml_cpu_profile_enable(chat->options->console.model.machine.profile);
    text_free(&ending);
    text_free(&speed);
    return ok;
}

static bool stream_reply(struct chat *chat, struct generation *generation, const struct chat_prompt *prompt) {
    const struct generation_output *output = generation_output(generation);
    struct display display = {.chat = chat, .parser = chat_parser_create(prompt, NULL)};
    const bool ok = display.parser && session_stream(&chat->session, generation, show_text, &display) &&
                    show_ending(&display, output) &&
                    json_array_append_new(chat->conversation.messages,
                                          chat_reply_to_message(chat_parser_reply(display.parser))) == 0;
    chat->interrupted = output->state == GENERATION_CANCELLED;
    chat_parser_free(display.parser);
    return ok;
}

/* Leaves a quarter of the context for the reply, or what -n allows if that is less. */
static size_t max_prompt_tokens(const struct chat *chat) {
    const struct console_options *options = &chat->options->console;
    const size_t capacity = generator_capacity(chat->session.generator) / (console_is_guided(options) ? 2 : 1);
    return capacity - (options->max_tokens < 0 ? capacity / 4 : GGML_MIN(capacity / 4, (size_t)options->max_tokens));
}

/* With guidance, the same conversation also runs under the negative prompt as its system message. */
static bool reply(struct chat *chat) {
    struct conversation *conversation = &chat->conversation;
    struct conversation_prompt prompt = {0}, negative = {0};
    bool ok = conversation_fit(conversation, max_prompt_tokens(chat), &prompt);
    negative.n_forgotten = prompt.n_forgotten;
    ok = ok && (!console_is_guided(&chat->options->console) ||
                conversation_render(conversation, &chat->session.negative_prompt, &negative));
    struct generation *generation = ok ? session_submit(&chat->session, &prompt.tokens, &negative.tokens) : NULL;
    if (generation && prompt.n_forgotten) {
        chat_note(chat, "[the context is full: forgetting the %zu oldest messages]", prompt.n_forgotten);
    }
    ok = generation && stream_reply(chat, generation, &prompt.rendered);
    if (ok) conversation_forget(conversation, prompt.n_forgotten);
    generation_free(generation);
    conversation_prompt_free(&prompt);
    conversation_prompt_free(&negative);
    return ok;
}

bool chat_say(struct chat *chat, const struct text *message) {
    const size_t before = json_array_size(chat->conversation.messages);
    const bool ok = text_append(&chat->attachments, text_string(message), message->size) &&
                    conversation_add_user(&chat->conversation, &chat->attachments) && reply(chat);
    text_truncate(&chat->attachments, 0);
    if (!ok) conversation_truncate(&chat->conversation, before);
    return ok;
}

bool chat_regenerate(struct chat *chat) {
    json_t *messages = chat->conversation.messages;
    const size_t count = json_array_size(messages);
    if (!count) return ggml_set_error(GGML_ERROR_INVALID, "there is no reply yet");
    json_t *old = json_incref(json_array_get(messages, count - 1));
    conversation_truncate(&chat->conversation, count - 1);
    const bool ok = reply(chat);
    if (!ok) json_array_append(messages, old);
    json_decref(old);
    return ok;
}
