/* Turns bytes that arrive in pieces, such as tokens, into valid UTF-8. No character is split, each maximal invalid
 * sequence becomes one U+FFFD as in Python and browsers, and the joined output is the same for any chunking. */
#pragma once

#include "util/text.h"

/* Zero-initialise it. It owns no memory. */
struct utf8_stream {
    uint8_t pending[4]; /* the start of a character that is still incomplete */
    uint8_t n_pending;
};

/* Appends to `out` the characters that `bytes` complete. */
bool utf8_stream_push(struct utf8_stream *stream, const char *bytes, size_t size, struct text *out);

/* Ends the stream: an incomplete character becomes U+FFFD. The stream can then be used again. */
bool utf8_stream_finish(struct utf8_stream *stream, struct text *out);

/* Appends a whole string as valid UTF-8. */
bool utf8_append_valid(struct text *out, const char *bytes, size_t size);
