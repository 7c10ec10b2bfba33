/* llama-cli: chat with a model in a terminal. */
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "console/input.h"
#include "editor.h"
#include "flags/tool.h"

static void greet(const struct chat *chat) {
    char name[128] = "", description[128] = "";
    llama_model_meta_val_str(chat->session.model, "general.name", name, sizeof name);
    llama_model_desc(chat->session.model, description, sizeof description);
    for (char *c = name; *c; c++) *c = (unsigned char)*c < ' ' ? ' ' : *c;
    chat_note(chat, "%s%s%s, context of %zu tokens, %d threads (%s)", name, *name ? ": " : "", description,
              generator_capacity(chat->session.generator), llama_n_threads(chat->session.ctx), ggml_cpu_isa_name());
    chat_note(chat, "Ctrl-C stops a reply, Ctrl-D leaves, and /help lists the commands.\n");
}

static bool is_blank(const struct text *line) { return strspn(text_string(line), " \t\n") == line->size; }

static bool interrupted(void) { return ggml_set_error(GGML_ERROR_CANCELLED, "interrupted"); }

/* A person can put a mistake right, so it does not end the chat; a script must learn of it. */
static bool take_turn(struct chat *chat, struct editor *editor, struct text *line, bool is_person) {
    switch (editor_read(editor, line)) {
    case EDITOR_FAILED: return false;
    case EDITOR_END:
        if (is_person) fputc('\n', stderr);
        chat->done = true;
        return true;
    case EDITOR_INTERRUPTED:
        if (is_person) chat_note(chat, "\n[Ctrl-D or /exit leaves]");
        return is_person || interrupted();
    case EDITOR_MESSAGE: break;
    }
    if (is_blank(line)) return true;
    const bool ok = is_command(line->data) ? run_command(chat, line->data) : chat_say(chat, line);
    if (!is_person) return ok && (!chat->interrupted || interrupted());
    if (!ok) tool_print_error();
    if (!chat->done) fputc('\n', stderr);
    return true;
}

static bool converse(struct chat *chat, const struct text *first_message) {
    const struct cli_options *options = chat->options;
    const bool is_person = isatty(STDIN_FILENO);
    if (is_person && !(options->single_turn && first_message->size)) greet(chat);
    if (first_message->size) {
        if (!chat_say(chat, first_message)) return false;
        if (options->single_turn) return !chat->interrupted || interrupted();
    }
    struct editor *editor = editor_create(!options->simple_io, options->history);
    struct text line = {0};
    bool ok = editor;
    while (ok && !chat->done && !(options->single_turn && json_array_size(chat->conversation.messages))) {
        ok = take_turn(chat, editor, &line, is_person);
    }
    text_free(&line);
    editor_free(editor);
    return ok;
}

static bool read_first_message(const struct cli_options *options, struct text *message) {
    const bool given = input_is_given(options->console.prompt);
    if (!given && (!options->single_turn || isatty(STDIN_FILENO))) return true;
    const bool ok =
        given ? input_read(options->console.prompt, options->console.escape, message) : input_read_file(NULL, message);
    return ok && (message->size || !options->single_turn || ggml_set_error(GGML_ERROR_INVALID, "the prompt is empty"));
}

int main(int argc, char **argv) {
    static struct cli_options options;
    cli_options_parse(&options, argc, argv);
    struct text first_message = {0};
    struct chat chat = {0};
    const bool ok = machine_start(&options.console.model.machine) && read_first_message(&options, &first_message) &&
                    chat_open(&chat, &options) && converse(&chat, &first_message);
    chat_close(&chat);
    text_free(&first_message);
    return tool_finish(ok);
}
