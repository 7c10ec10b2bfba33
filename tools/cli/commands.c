#include "commands.h"

#include <string.h>

#include "console/input.h"

static bool show_help(struct chat *chat, const char *argument);

static bool leave(struct chat *chat, const char *argument) {
    (void)argument;
    chat->done = true;
    return true;
}

static bool clear(struct chat *chat, const char *argument) {
    (void)argument;
    conversation_truncate(&chat->conversation, 0);
    text_truncate(&chat->attachments, 0);
    chat_note(chat, "[the conversation starts afresh]");
    return true;
}

static bool regenerate(struct chat *chat, const char *argument) {
    (void)argument;
    return chat_regenerate(chat);
}

static bool undo(struct chat *chat, const char *argument) {
    (void)argument;
    const size_t count = json_array_size(chat->conversation.messages);
    if (!count) return ggml_set_error(GGML_ERROR_INVALID, "there is nothing to undo");
    conversation_truncate(&chat->conversation, count - 2);
    chat_note(chat, "[your last message and its reply are forgotten]");
    return true;
}

static bool set_system(struct chat *chat, const char *text) {
    text_truncate(&chat->conversation.system, 0);
    if (!text_append_string(&chat->conversation.system, text)) return false;
    chat_note(chat, "[the system message is %s]", *text ? "set" : "the template's own");
    return true;
}

static bool read_file(struct chat *chat, const char *path) {
    if (!*path) return ggml_set_error(GGML_ERROR_INVALID, "/read needs a file");
    if (!input_read_file(path, &chat->attachments)) return false;
    chat_note(chat, "[%s will come before your next message]", path);
    return text_append_string(&chat->attachments, "\n\n");
}

static const struct slash_command {
    const char *name, *argument, *help;
    bool (*run)(struct chat *chat, const char *argument);
} commands[] = {
    {"/regen", "", "answer the last message again", regenerate},
    {"/undo", "", "forget the last message and its reply", undo},
    {"/clear", "", "start afresh", clear},
    {"/system", "TEXT", "set the system message", set_system},
    {"/read", "FILE", "put a text file before the next message", read_file},
    {"/help", "", "show this list", show_help},
    {"/exit", "", "leave, as Ctrl-D does", leave},
};

static bool show_help(struct chat *chat, const char *argument) {
    (void)chat, (void)argument;
    for (size_t i = 0; i < GGML_COUNTOF(commands); i++) {
        fprintf(stderr, "  %-7s %-5s %s\n", commands[i].name, commands[i].argument, commands[i].help);
    }
    fputs("Ctrl-C stops a reply. End a line with \\ to continue the message. Up, Down and Ctrl-R recall lines.\n",
          stderr);
    return true;
}

static size_t name_size(const char *line) { return 1 + strspn(line + 1, "abcdefghijklmnopqrstuvwxyz"); }

bool is_command(const char *line) {
    return line[0] == '/' && name_size(line) > 1 && (line[name_size(line)] == ' ' || !line[name_size(line)]);
}

bool run_command(struct chat *chat, const char *line) {
    const size_t size = name_size(line);
    const char *argument = line + size + strspn(line + size, " ");
    for (const struct slash_command *command = commands; command < commands + GGML_COUNTOF(commands); command++) {
        if (strlen(command->name) != size || memcmp(command->name, line, size) != 0) continue;
        if (*argument && !*command->argument) {
            return ggml_set_error(GGML_ERROR_INVALID, "%s takes no argument", command->name);
        }
        return command->run(chat, argument);
    }
    return ggml_set_error(GGML_ERROR_INVALID, "unknown command %.*s; /help lists them", (int)size, line);
}
