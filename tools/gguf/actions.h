/* What llama-gguf can do with a file. */
#pragma once

#include "flags/flags.h"
#include "util/gguf_source.h"

bool show_table(const struct gguf_context *gguf);
bool show_json(const struct gguf_context *gguf);

struct edits {
    struct flag_strings values, files, removals; /* KEY=[TYPE:]VALUE, KEY=PATH and KEY */
};

bool write_edited(const struct gguf_source *source, const struct edits *edits, const char *path);

/* Fails at the first string that is not UTF-8, or value that is not finite. */
bool validate(const struct gguf_source *source);

bool write_in_byte_order(const char *input, const char *output, bool big_endian);
