/* A fuzz target feeds any bytes to one parser, and then uses what that accepted. Being refused is no failure; a crash,
 * a leak, a hang or a sanitizer's report is. */
#pragma once

#include <jansson.h>

#include "support/test.h"
#include "util/text.h"

typedef void seed_sink(const void *data, size_t size);

struct target {
    const char *name;
    void (*seed)(seed_sink *sink);              /* offers inputs that the parser accepts */
    bool (*run)(const char *data, size_t size); /* a NUL follows the data; returns whether it was accepted */
};

extern const struct target model_target, checkpoint_target, tokenizer_target, state_target, text_target, jinja_target,
    reply_target, grammar_target, schema_target, request_target, remote_target;

/* Ends with NULL. */
extern const struct target *const targets[];

/* Copies the data, so that reading past its NUL is caught. */
bool target_run(const struct target *target, const void *data, size_t size);

/* An input of several parts has this between them. */
#define PART_BREAK "\f"

/* Offers the text that `format` makes. */
void seed_printf(seed_sink *sink, const char *format, ...) GGML_ATTRIBUTE_FORMAT(2, 3);

/* Offers the text with its apostrophes turned into quotation marks. */
void seed_json(seed_sink *sink, const char *text);

/* Calls `visit` with the path of each file that matches. */
void for_each_file(const char *pattern, void (*visit)(const char *path, seed_sink *sink), seed_sink *sink);

/* Writes the bytes, followed by `n_zeros` that take no room on the disk. */
void write_padded(const char *path, const void *data, size_t size, size_t n_zeros);

/* Parses a file under tests/fixtures. */
json_t *fixture_json(const char *name);
