/* llama-completion: continues raw text. */
#include <unistd.h>

#include "console/input.h"
#include "console/print.h"
#include "console/session.h"
#include "flags/tool.h"
#include "generation/kept.h"
#include "util/file.h"

struct options {
    struct console_options console;
    const char *binary_file, *cache_file;
    bool cache_all, cache_read_only;
    bool display_prompt, perf;
};

#define FIELD(name) FLAG_FIELD(struct options, name)
static const struct flag flags[] = {
    {"-bf --binary-file", "FILE", "the prompt, from a file, byte for byte", FIELD(binary_file)},
    {"--display-prompt", NULL, "print the prompt before its continuation", FIELD(display_prompt),
     .negations = "--no-display-prompt"},
    {"--prompt-cache", "FILE", "start from the state in this file, and save the prompt's there", FIELD(cache_file)},
    {"--prompt-cache-all", NULL, "save the continuation's too", FIELD(cache_all)},
    {"--prompt-cache-ro", NULL, "never write that file", FIELD(cache_read_only)},
    {"--perf", NULL, "print the speed to stderr", FIELD(perf), .negations = "--no-perf", .env = "LLAMA_ARG_PERF"},
    {"-no-cnv --no-conversation", NULL, "no effect: llama-cli is the program that chats", FLAG_IGNORED},
    {"--simple-io", NULL, "no effect", FLAG_IGNORED},
};

static bool read_prompt(const struct options *options, struct text *prompt) {
    const bool given = input_is_given(options->console.prompt);
    if (given && options->binary_file) return ggml_set_error(GGML_ERROR_INVALID, "-bf excludes -p and -f");
    if (options->binary_file) return file_read(options->binary_file, INPUT_MAX_SIZE, prompt);
    if (given) return input_read(options->console.prompt, options->console.escape, prompt);
    if (!isatty(STDIN_FILENO)) return input_read_file(NULL, prompt);
    return ggml_set_error(GGML_ERROR_INVALID, "give a prompt with -p or -f, or on standard input");
}

/* Empty text still needs a token to continue from. */
static bool tokenize(const struct llama_vocab *vocab, const struct text *text, llama_token if_empty,
                     struct tokens *out) {
    return tokens_append_text(out, vocab, text_string(text), text->size, true, true) &&
           (out->size || if_empty == LLAMA_TOKEN_NULL || tokens_push(out, if_empty));
}

static struct generation *submit(const struct session *session, const struct text *text, struct tokens *prompt) {
    struct tokens negative = {0};
    const bool ok = tokenize(session->vocab, text, llama_vocab_bos(session->vocab), prompt) &&
                    tokenize(session->vocab, &session->negative_prompt,
                             prompt->size ? prompt->data[prompt->size - 1] : LLAMA_TOKEN_NULL, &negative);
    struct generation *generation = ok ? session_submit(session, prompt, &negative) : NULL;
    tokens_free(&negative);
    return generation;
}

static bool print(const char *text, size_t size, void *unused) {
    (void)unused;
    return print_model_text(stdout, text, size);
}

static bool print_ending(const struct options *options, const struct session *session,
                         const struct generation_output *output) {
    struct text ending = {0}, speed = {0};
    const bool spells_end = options->console.special && output->state == GENERATION_ENDED;
    const bool ok = (!spells_end ||
                     text_append_piece(&ending, session->vocab, output->tokens.data[output->tokens.size - 1], true)) &&
                    text_append_string(&ending, isatty(STDOUT_FILENO) ? "\n" : "") &&
                    print(ending.data, ending.size, NULL) && session_describe_speed(output, &speed);
    if (ok && output->state == GENERATION_CONTEXT_FULL) {
        tool_note("warning: the context of %zu tokens is full; raise -c, or add --context-shift",
                  generator_capacity(session->generator));
    }
    if (ok && options->perf) fprintf(stderr, "%s\n", speed.data);
    machine_print_profile(&options->console.model.machine);
    text_free(&ending);
    text_free(&speed);
    return ok && (output->state != GENERATION_CANCELLED || ggml_set_error(GGML_ERROR_CANCELLED, "interrupted"));
}

/* A file that cannot be restored is an error, so that it is never overwritten. */
static bool read_cache(const struct options *options, const struct session *session) {
    if (!options->cache_file || (!options->cache_read_only && access(options->cache_file, F_OK) != 0)) return true;
    return generator_restore_slot(session->generator, 0, options->cache_file, &(struct slot_report){0});
}

static bool write_cache(const struct options *options, const struct session *session, struct tokens *text,
                        const struct generation_output *output) {
    const bool has_news = options->cache_all || output->n_reused + 1 < output->n_prompt;
    if (!options->cache_file || options->cache_read_only || !has_news || !output->has_started) return true;
    return (!options->cache_all || tokens_append(text, output->tokens.data, output->tokens.size)) &&
           generator_save_start(session->generator, text, options->cache_file);
}

static bool complete(const struct options *options, const struct session *session, const struct text *prompt) {
    struct tokens tokens = {0};
    struct generation *generation = read_cache(options, session) ? submit(session, prompt, &tokens) : NULL;
    const bool ok = generation && (!options->display_prompt || print(text_string(prompt), prompt->size, NULL)) &&
                    session_stream(session, generation, print, NULL) &&
                    write_cache(options, session, &tokens, generation_output(generation)) &&
                    print_ending(options, session, generation_output(generation));
    generation_free(generation);
    tokens_free(&tokens);
    return ok;
}

int main(int argc, char **argv) {
    static struct options options;
    options = (struct options){.console = console_options_default(), .display_prompt = true};
    const struct flag_group groups[] = {FLAG_GROUP("Completion", flags, &options),
                                        CONSOLE_FLAG_GROUPS(&options.console)};
    const struct command command = {"llama-completion", "-m MODEL [-p TEXT] [options]",
                                    "Continues raw text, from -p, -f or standard input, on standard output.", groups,
                                    GGML_COUNTOF(groups)};
    tool_start(&command, argc, argv);

    struct text prompt = {0};
    struct session session = {0};
    const bool ok = machine_start(&options.console.model.machine) && read_prompt(&options, &prompt) &&
                    session_open(&session, &options.console) && complete(&options, &session, &prompt);
    session_close(&session);
    text_free(&prompt);
    return tool_finish(ok);
}
