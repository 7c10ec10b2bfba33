/* Immutable UTF-8 strings whose bytes remember where they came from. They do not end with a NUL. */
#pragma once

#include "jinja/run.h"

#define JINJA_NOT_FOUND SIZE_MAX

/* For printf's "%.*s", in messages. */
#define JINJA_SHOW(str) (int)GGML_MIN((str).size, (size_t)80), (str).bytes

typedef struct jinja_str {
    const char *bytes;
    const char *marks; /* as in struct jinja_output; NULL if all are 0 */
    size_t size;
    struct jinja_builder *builder; /* the one that made it, if that may be continued */
} jinja_str;

/* Only grows, so strings taken from it stay valid. */
typedef struct jinja_builder {
    jinja_run *run;
    char *bytes, *marks;
    size_t size, capacity;
} jinja_builder;

/* Refers to `text`, without a copy. */
jinja_str jinja_literal(const char *text);
jinja_str jinja_substring(jinja_str str, size_t start, size_t end);
bool jinja_str_is(jinja_str str, const char *text);
bool jinja_has_at(jinja_str str, size_t offset, jinja_str part);
size_t jinja_find(jinja_str str, jinja_str part, size_t from);
size_t jinja_find_last(jinja_str str, jinja_str part);
const char *jinja_c_string(jinja_run *run, jinja_str str);

/* Returns the character at `*offset`, and moves past it. */
int32_t jinja_next_char(jinja_str str, size_t *offset);
size_t jinja_previous_offset(jinja_str str, size_t offset);
size_t jinja_count_chars(jinja_str str);
size_t jinja_offset_of_char(jinja_str str, size_t index);
bool jinja_is_space(int32_t c);

enum jinja_sides { JINJA_LEFT = 1, JINJA_RIGHT = 2, JINJA_BOTH = 3 };

/* Removes the characters of `set`, or white space if it is NULL. */
jinja_str jinja_strip(jinja_str str, const jinja_str *set, enum jinja_sides sides);

jinja_builder *jinja_build(jinja_run *run);
jinja_str jinja_built(jinja_builder *builder);
void jinja_put(jinja_builder *builder, jinja_str str);
void jinja_put_marked(jinja_builder *builder, const char *bytes, size_t size, bool mark);
void jinja_put_text(jinja_builder *builder, const char *text);
void jinja_put_char(jinja_builder *builder, int32_t c, bool mark);
void jinja_put_repeated(jinja_builder *builder, jinja_str str, int64_t count);
void jinja_put_format(jinja_builder *builder, bool mark, const char *format, ...) GGML_ATTRIBUTE_FORMAT(3, 4);

/* Appending to one string again and again takes linear time and memory. */
jinja_str jinja_concat(jinja_run *run, jinja_str left, jinja_str right);

static inline bool jinja_mark_at(jinja_str str, size_t offset) { return str.marks && str.marks[offset]; }
