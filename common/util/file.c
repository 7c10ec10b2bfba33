#include "util/file.h"

#include <errno.h>
#include <string.h>

static bool read_stream(FILE *file, const char *path, size_t max_size, struct text *out) {
    const size_t start = out->size;
    char chunk[1 << 14];
    bool ok = true;
    for (size_t n = sizeof chunk; ok && n == sizeof chunk;) {
        n = fread(chunk, 1, sizeof chunk, file);
        if (ferror(file)) {
            ok = ggml_set_error(GGML_ERROR_IO, "%s: %s", path, strerror(errno));
        } else if (out->size - start + n > max_size) {
            ok = ggml_set_error(GGML_ERROR_LIMIT, "%s: larger than the limit of %zu bytes", path, max_size);
        } else {
            ok = text_append(out, chunk, n);
        }
    }
    if (!ok) text_truncate(out, start);
    return ok;
}

bool file_read(const char *path, size_t max_size, struct text *out) {
    if (!path) return read_stream(stdin, "standard input", max_size, out);
    FILE *file = fopen(path, "rbe");
    if (!file) return ggml_set_error(GGML_ERROR_IO, "%s: %s", path, strerror(errno));
    const bool ok = read_stream(file, path, max_size, out);
    fclose(file);
    return ok;
}

bool file_read_text(const char *path, size_t max_size, struct text *out) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    size_t kept = out->size, next = out->size;
    if (!file_read(path, max_size, out)) return false;

    if (strncmp(out->data + next, byte_order_mark, strlen(byte_order_mark)) == 0) next += strlen(byte_order_mark);
    for (; next < out->size; next++) {
        if (out->data[next] != '\r' || out->data[next + 1] != '\n') out->data[kept++] = out->data[next];
    }
    text_truncate(out, kept);
    return true;
}
