/* Reading whole files. */
#pragma once

#include "util/text.h"

/* Appends the bytes of the file at `path`, which may be a pipe, to `out`. A NULL path reads standard input.
 * A file over `max_size` is an error. */
bool file_read(const char *path, size_t max_size, struct text *out);

/* As file_read, for text that a person wrote: drops a leading byte-order mark and reads CRLF as LF. */
bool file_read_text(const char *path, size_t max_size, struct text *out);
