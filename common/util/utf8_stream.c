#include "util/utf8_stream.h"

#include <string.h>
#include <utf8proc.h>

static const char replacement_character[] = "\xEF\xBF\xBD";

static bool is_character(const uint8_t *bytes, size_t size) {
    utf8proc_int32_t code;
    return utf8proc_iterate(bytes, (utf8proc_ssize_t)size, &code) == (utf8proc_ssize_t)size;
}

/* The bytes that may follow a valid start form a range that reaches the lowest or the highest continuation byte. */
static bool starts_character(const uint8_t *bytes, size_t size) {
    const size_t full_size = (uint8_t)utf8proc_utf8class[bytes[0]];
    uint8_t lowest[] = {0x80, 0x80, 0x80, 0x80}, highest[] = {0xBF, 0xBF, 0xBF, 0xBF};
    memcpy(lowest, bytes, size);
    memcpy(highest, bytes, size);
    return size <= full_size && (is_character(lowest, full_size) || is_character(highest, full_size));
}

static bool push_byte(struct utf8_stream *stream, uint8_t byte, struct text *out) {
    stream->pending[stream->n_pending++] = byte;
    const size_t size = stream->n_pending;
    if (is_character(stream->pending, size)) {
        stream->n_pending = 0;
        return text_append(out, stream->pending, size);
    }
    if (starts_character(stream->pending, size)) return true;
    /* A byte that breaks off a character may itself start the next one. */
    return utf8_stream_finish(stream, out) && (size == 1 || push_byte(stream, byte, out));
}

bool utf8_stream_push(struct utf8_stream *stream, const char *bytes, size_t size, struct text *out) {
    for (size_t i = 0; i < size; i++) {
        if (!push_byte(stream, (uint8_t)bytes[i], out)) return false;
    }
    return true;
}

bool utf8_stream_finish(struct utf8_stream *stream, struct text *out) {
    if (!stream->n_pending) return true;
    stream->n_pending = 0;
    return text_append_string(out, replacement_character);
}

bool utf8_append_valid(struct text *out, const char *bytes, size_t size) {
    struct utf8_stream stream = {0};
    return utf8_stream_push(&stream, bytes, size, out) && utf8_stream_finish(&stream, out);
}
