#include "editor.h"

#include <histedit.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "util/folder.h"
#include "util/interrupt.h"

enum { HISTORY_SIZE = 1000 };

/* Asks the terminal to put pasted text between the two marks. */
#define MARK_PASTES "\033[?2004h"
#define UNMARK_PASTES "\033[?2004l"
#define PASTE_START "\033[200~"
static const wchar_t paste_end[] = L"\033[201~";

struct editor {
    EditLine *line_editor; /* NULL reads plain lines */
    History *history;
    char *history_path; /* NULL keeps it in memory */
    bool continues;
    bool has_read;
};

static char *prompt_for(const struct editor *editor) { return editor->continues ? "  " : "> "; }

static char *show_prompt(EditLine *line_editor) {
    struct editor *editor = NULL;
    el_get(line_editor, EL_CLIENTDATA, &editor);
    return prompt_for(editor);
}

static unsigned char insert_paste(EditLine *line_editor, int key) {
    (void)key;
    const size_t mark_size = GGML_COUNTOF(paste_end) - 1;
    wchar_t *pasted = NULL, character, previous = 0;
    size_t size = 0, capacity = 0;
    for (; el_wgetc(line_editor, &character) == 1 && GGML_RESERVE(pasted, capacity, size + 1); previous = character) {
        if (previous == L'\r' && character == L'\n') continue;
        pasted[size++] = character == L'\r' ? L'\n' : character;
        if (size < mark_size || wmemcmp(pasted + size - mark_size, paste_end, mark_size) != 0) continue;
        pasted[size - mark_size] = L'\0';
        el_winsertstr(line_editor, pasted);
        break;
    }
    free(pasted);
    return CC_REFRESH;
}

static bool start_editing(struct editor *editor) {
    setlocale(LC_CTYPE, "C.UTF-8"); /* libedit drops what the locale cannot decode */
    editor->line_editor = el_init("llama-cli", stdin, stderr, stderr);
    editor->history = history_init();
    if (!editor->line_editor || !editor->history) return ggml_set_error(GGML_ERROR_IO, "cannot start the line editor");
    HistEvent event;
    history(editor->history, &event, H_SETSIZE, HISTORY_SIZE);
    history(editor->history, &event, H_SETUNIQUE, 1);
    if (editor->history_path) history(editor->history, &event, H_LOAD, editor->history_path);

    EditLine *line_editor = editor->line_editor;
    el_set(line_editor, EL_CLIENTDATA, editor);
    el_set(line_editor, EL_PROMPT, show_prompt);
    el_set(line_editor, EL_EDITOR, "emacs");
    el_set(line_editor, EL_SIGNAL, 1);
    el_set(line_editor, EL_HIST, history, editor->history);
    /* The narrow form of this call leaks its copies of the names. */
    el_wset(line_editor, EL_ADDFN, L"insert-paste", L"Insert pasted text", insert_paste);
    el_set(line_editor, EL_BIND, PASTE_START, "insert-paste", NULL);
    el_set(line_editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(line_editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(line_editor, EL_BIND, "\033[3~", "ed-delete-next-char", NULL);
    el_source(line_editor, NULL);
    return true;
}

struct editor *editor_create(bool edits, bool keeps_history) {
    struct editor *editor = ggml_heap_alloc(1, sizeof *editor);
    if (!editor || !edits || !isatty(STDIN_FILENO) || !isatty(STDERR_FILENO)) return editor;
    char *folder = keeps_history ? folder_state() : NULL;
    editor->history_path = folder ? ggml_heap_printf("%s/history-v1", folder) : NULL;
    free(folder);
    if (start_editing(editor)) return editor;
    editor_free(editor);
    return NULL;
}

void editor_free(struct editor *editor) {
    if (!editor) return;
    if (editor->line_editor) el_end(editor->line_editor);
    if (editor->history) history_end(editor->history);
    free(editor->history_path);
    free(editor);
}

static bool save_history(const struct editor *editor) {
    const char *path = editor->history_path;
    char *temporary = ggml_heap_printf("%s.%d", path, (int)getpid());
    HistEvent event;
    const bool ok = temporary && folder_create_parents(path) &&
                    ((history(editor->history, &event, H_SAVE, temporary) >= 0 && rename(temporary, path) == 0) ||
                     path_error(path));
    if (!ok && temporary) unlink(temporary);
    free(temporary);
    return ok;
}

static void remember(struct editor *editor, const char *message) {
    HistEvent event;
    history(editor->history, &event, H_ENTER, message);
    if (!editor->history_path || save_history(editor)) return;
    ggml_log_line(GGML_LOG_LEVEL_WARN, "history is not kept: %s", ggml_last_error()->message);
    free(editor->history_path);
    editor->history_path = NULL;
}

static enum editor_result append_line(const char *line, struct text *message) {
    if (!line) return interrupt_pending() ? EDITOR_INTERRUPTED : EDITOR_END;
    size_t size = strlen(line);
    if (size && line[size - 1] == '\n') size--;
    if (size && line[size - 1] == '\r') size--;
    return text_append(message, line, size) ? EDITOR_MESSAGE : EDITOR_FAILED;
}

static enum editor_result read_edited_line(struct editor *editor, struct text *message) {
    int count;
    fputs(MARK_PASTES, stderr);
    const char *line = el_gets(editor->line_editor, &count);
    fputs(UNMARK_PASTES, stderr);
    return append_line(line, message);
}

static enum editor_result read_plain_line(struct editor *editor, struct text *message) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (isatty(STDIN_FILENO)) fputs(prompt_for(editor), stderr);
    char *line = NULL;
    size_t capacity = 0;
    clearerr(stdin);
    const bool has_line = getline(&line, &capacity, stdin) > 0;
    const bool has_mark = has_line && !editor->has_read && strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0;
    editor->has_read = true;
    const enum editor_result result = append_line(has_line ? line + has_mark * strlen(byte_order_mark) : NULL, message);
    free(line);
    return result;
}

enum editor_result editor_read(struct editor *editor, struct text *message) {
    enum editor_result result;
    text_truncate(message, 0);
    editor->continues = false;
    interrupt_catch();
    do {
        result = editor->line_editor ? read_edited_line(editor, message) : read_plain_line(editor, message);
        editor->continues = result == EDITOR_MESSAGE && message->size && message->data[message->size - 1] == '\\';
        if (editor->continues) message->data[message->size - 1] = '\n';
    } while (editor->continues);
    interrupt_clear();

    if (result == EDITOR_END && message->size) result = EDITOR_MESSAGE;
    if (result == EDITOR_MESSAGE && message->size && editor->history) remember(editor, message->data);
    return result;
}
