#include "console/print.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* The size of the C0 or C1 control character at `text`, or 0. */
static size_t control_size(const unsigned char *text, size_t size) {
    if (text[0] == '\n' || text[0] == '\t') return 0;
    if (text[0] < ' ' || text[0] == 0x7F) return 1;
    return size > 1 && text[0] == 0xC2 && text[1] < 0xA0 ? 2 : 0;
}

bool print_model_text(FILE *stream, const char *text, size_t size) {
    const bool is_terminal = isatty(fileno(stream));
    for (size_t at = 0; at < size;) {
        const size_t skipped = is_terminal ? control_size((const unsigned char *)text + at, size - at) : 0;
        if (!skipped) putc(text[at++], stream);
        at += skipped;
    }
    return fflush(stream) == 0 || errno == EINTR ||
           ggml_set_error(GGML_ERROR_IO, "cannot write the output: %s", strerror(errno));
}
