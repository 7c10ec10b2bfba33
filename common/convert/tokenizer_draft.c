#include "convert/tokenizer_draft.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "convert/json_file.h"
#include "util/file.h"

bool draft_read_file(const struct tokenizer_draft *draft, const char *name, bool is_text, struct text *out) {
    char *path = ggml_heap_printf("%s/%s", draft->folder, name);
    const bool ok =
        path &&
        (access(path, F_OK) != 0 ||
         ((is_text ? file_read_text : file_read)(path, MAX_TOKENIZER_FILE_SIZE, out) && text_append_string(out, "")));
    free(path);
    return ok;
}

bool draft_read_json(const struct tokenizer_draft *draft, const char *name, json_t **object) {
    char *path = ggml_heap_printf("%s/%s", draft->folder, name);
    *object = NULL;
    const bool ok = path && (access(path, F_OK) != 0 || (*object = json_read_object(draft->folder, name)) != NULL);
    free(path);
    return ok;
}

bool draft_read_lines(struct tokenizer_draft *draft, const struct text *file,
                      bool (*read)(struct tokenizer_draft *draft, const char *line)) {
    const char *line = file->data;
    for (size_t number = 1; *line; number++) {
        const size_t size = strcspn(line, "\n");
        if (strspn(line, " \t") < size && !read(draft, line)) return ggml_prefix_error("line %zu", number);
        line += size + (line[size] == '\n');
    }
    return true;
}

const char *draft_json_string(const json_t *object, const char *key) {
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : "";
}

bool draft_json_bool(const json_t *object, const char *key, bool absent) {
    const json_t *value = json_object_get(object, key);
    return json_is_boolean(value) ? json_is_true(value) : absent;
}

bool draft_json_append(json_t *array, json_t *value) {
    return json_array_append_new(array, value) == 0 || ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory");
}

struct draft_token *draft_set_token(struct tokenizer_draft *draft, json_int_t id, const char *text, size_t size,
                                    enum llama_token_type type) {
    if (id < 0 || id >= MAX_DRAFT_TOKENS) {
        ggml_set_error(GGML_ERROR_LIMIT, "the id of token '%.*s' is not a number from 0 to %d", (int)size, text,
                       MAX_DRAFT_TOKENS - 1);
        return NULL;
    }
    if (!GGML_RESERVE(draft->tokens, draft->tokens_capacity, id + 1)) return NULL;
    while (draft->n_tokens <= (size_t)id) draft->tokens[draft->n_tokens++] = (struct draft_token){0};
    struct draft_token *token = &draft->tokens[id];
    token->type = type;
    text_free(&token->text);
    return text_append(&token->text, text, size) ? token : NULL;
}

static bool has_ends(const char *text, const char *start, const char *end) {
    const size_t size = strlen(text);
    return size >= strlen(start) + strlen(end) && strncmp(text, start, strlen(start)) == 0 &&
           strcmp(text + size - strlen(end), end) == 0;
}

/* Publishers often forget to mark these as special. */
static bool looks_like_control(const char *text) {
    static const char *const spellings[] = {"<pad>", "<mask>", "<2mass>", "[@BOS@]"};
    for (size_t i = 0; i < GGML_COUNTOF(spellings); i++) {
        if (strcmp(text, spellings[i]) == 0) return true;
    }
    return has_ends(text, "<|", "|>") || has_ends(text, "<｜", "｜>") || has_ends(text, "<unused", ">");
}

bool draft_add_token(struct tokenizer_draft *draft, json_int_t id, const json_t *description) {
    const char *text = draft_json_string(description, "content");
    const struct draft_token *old = id >= 0 && (size_t)id < draft->n_tokens ? &draft->tokens[id] : NULL;
    if (!*text || (old && old->is_added)) return true;

    const bool special = draft_json_bool(description, "special", false);
    const bool is_control = special || looks_like_control(text);
    const bool in_model = old && strcmp(text_string(&old->text), text) == 0;
    /* Gemma lists its runs of spaces here, spelled with marks that no text has; the model makes them anyway. */
    if (!is_control && in_model && strstr(text, SPACE_MARK)) return true;

    enum llama_token_type type = is_control ? LLAMA_TOKEN_TYPE_CONTROL : LLAMA_TOKEN_TYPE_USER_DEFINED;
    if (in_model && old->type == LLAMA_TOKEN_TYPE_UNKNOWN) type = old->type;
    struct draft_token *token = draft_set_token(draft, id, text, strlen(text), type);
    if (!token) return false;
    token->is_added = true;
    token->attrs = draft_json_bool(description, "lstrip", false) * LLAMA_TOKEN_ATTR_LSTRIP |
                   draft_json_bool(description, "rstrip", false) * LLAMA_TOKEN_ATTR_RSTRIP |
                   draft_json_bool(description, "single_word", false) * LLAMA_TOKEN_ATTR_SINGLE_WORD;
    if (draft->lists_added_tokens && draft_json_bool(description, "normalized", !special)) {
        token->attrs |= LLAMA_TOKEN_ATTR_NORMALIZED;
    }
    return true;
}

llama_token draft_find_token(const struct tokenizer_draft *draft, const char *text) {
    for (size_t id = 0; *text && id < draft->n_tokens; id++) {
        if (strcmp(text_string(&draft->tokens[id].text), text) == 0) return (llama_token)id;
    }
    return LLAMA_TOKEN_NULL;
}

bool draft_add_step(struct tokenizer_draft *draft, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    json_t *step = json_vsprintf(format, arguments);
    va_end(arguments);
    return draft_json_append(draft->steps, step);
}

bool draft_frame_push(struct draft_frame *frame, json_int_t id) {
    if (frame->size == MAX_DRAFT_FRAME) {
        return ggml_set_error(GGML_ERROR_LIMIT, "over %d tokens go on one side of a text", MAX_DRAFT_FRAME);
    }
    if (id < 0 || id >= MAX_DRAFT_TOKENS) return ggml_set_error(GGML_ERROR_INVALID, "a framing token has no id");
    frame->ids[frame->size++] = (int32_t)id;
    return true;
}
