#include "convert/json_file.h"

#include <stdlib.h>

#include "util/file.h"

enum { MAX_JSON_FILE = 256 << 20 };

json_t *json_parse_object(const char *text, size_t size) {
    json_error_t error;
    json_t *root = json_loadb(text, size, JSON_ALLOW_NUL, &error);
    if (json_is_object(root)) return root;
    ggml_set_error(GGML_ERROR_INVALID, "line %d: %s", root ? 1 : error.line, root ? "'{' expected" : error.text);
    json_decref(root);
    return NULL;
}

json_t *json_read_object(const char *folder, const char *name) {
    char *path = ggml_heap_printf("%s/%s", folder, name);
    struct text text = {0};
    json_t *root = NULL;
    if (path && file_read_text(path, MAX_JSON_FILE, &text)) {
        root = json_parse_object(text_string(&text), text.size);
        if (!root) ggml_prefix_error("%s", path);
    }
    text_free(&text);
    free(path);
    return root;
}
