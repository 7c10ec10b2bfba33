#include "console/input.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/file.h"

/* Returns how many bytes of `text` stand for `*byte`. */
static size_t read_escape(const char *text, char *byte) {
    static const char letters[] = "nrt'\"\\", meanings[] = "\n\r\t'\"\\";
    *byte = text[0];
    if (text[0] != '\\' || !text[1]) return 1;
    const char *letter = strchr(letters, text[1]);
    if (letter) {
        *byte = meanings[letter - letters];
        return 2;
    }
    if (text[1] != 'x' || !isxdigit((unsigned char)text[2]) || !isxdigit((unsigned char)text[3])) return 1;
    *byte = (char)strtol((char[]){text[2], text[3], '\0'}, NULL, 16);
    return 4;
}

static bool append_unescaped(struct text *out, const char *text) {
    while (*text) {
        char byte;
        text += read_escape(text, &byte);
        if (!text_append(out, &byte, 1)) return false;
    }
    return true;
}

bool input_read_file(const char *path, struct text *out) {
    const size_t start = out->size;
    if (!file_read_text(path, INPUT_MAX_SIZE, out)) return false;
    if (out->size > start && out->data[out->size - 1] == '\n') text_truncate(out, out->size - 1);
    return true;
}

bool input_read(struct text_source source, bool escape, struct text *out) {
    if (source.text && source.file) {
        return ggml_set_error(GGML_ERROR_INVALID, "a prompt is given both as text and as the file %s", source.file);
    }
    if (source.text) return escape ? append_unescaped(out, source.text) : text_append_string(out, source.text);
    return !source.file || input_read_file(source.file, out);
}
