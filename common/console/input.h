/* Reading a prompt from the command line, a file or standard input. */
#pragma once

#include "console/options.h"

enum { INPUT_MAX_SIZE = 256 << 20 };

static inline bool input_is_given(struct text_source source) { return source.text || source.file; }

/* Appends nothing if neither member is set. `escape` applies to command-line text only; an unknown escape stays. */
bool input_read(struct text_source source, bool escape, struct text *out);

/* Appends a text file, or standard input if `path` is NULL, less its final newline. */
bool input_read_file(const char *path, struct text *out);
