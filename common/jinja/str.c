#include "jinja/str.h"

#include <stdarg.h>
#include <string.h>
#include <utf8proc.h>

jinja_str jinja_literal(const char *text) { return (jinja_str){.bytes = text, .size = strlen(text)}; }

jinja_str jinja_substring(jinja_str str, size_t start, size_t end) {
    return (jinja_str){.bytes = str.bytes + start, .marks = str.marks ? str.marks + start : NULL, .size = end - start};
}

bool jinja_has_at(jinja_str str, size_t offset, jinja_str part) {
    return offset <= str.size && part.size <= str.size - offset && !memcmp(str.bytes + offset, part.bytes, part.size);
}

bool jinja_str_is(jinja_str str, const char *text) {
    return str.size == strlen(text) && !memcmp(str.bytes, text, str.size);
}

size_t jinja_find(jinja_str str, jinja_str part, size_t from) {
    const char *found = from <= str.size ? memmem(str.bytes + from, str.size - from, part.bytes, part.size) : NULL;
    return found ? (size_t)(found - str.bytes) : JINJA_NOT_FOUND;
}

size_t jinja_find_last(jinja_str str, jinja_str part) {
    for (size_t end = str.size + 1; end-- > part.size;) {
        if (jinja_has_at(str, end - part.size, part)) return end - part.size;
    }
    return JINJA_NOT_FOUND;
}

const char *jinja_c_string(jinja_run *run, jinja_str str) {
    return jinja_regrow(run, str.bytes, str.size, str.size + 1, 1);
}

static bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

int32_t jinja_next_char(jinja_str str, size_t *offset) {
    int32_t c = -1;
    const ssize_t size = utf8proc_iterate((const uint8_t *)str.bytes + *offset, str.size - *offset, &c);
    *offset += GGML_MAX(size, 1);
    return size > 0 ? c : 0xFFFD;
}

size_t jinja_previous_offset(jinja_str str, size_t offset) {
    for (offset--; offset && is_continuation(str.bytes[offset]);) offset--;
    return offset;
}

size_t jinja_count_chars(jinja_str str) {
    size_t count = 0;
    for (size_t i = 0; i < str.size; i++) count += !is_continuation(str.bytes[i]);
    return count;
}

size_t jinja_offset_of_char(jinja_str str, size_t index) {
    for (size_t i = 0; i < str.size; i++) {
        if (!is_continuation(str.bytes[i]) && index-- == 0) return i;
    }
    return str.size;
}

/* Python's definition. */
bool jinja_is_space(int32_t c) {
    const utf8proc_property_t *property = utf8proc_get_property(c);
    return property->category == UTF8PROC_CATEGORY_ZS || property->bidi_class == UTF8PROC_BIDI_CLASS_WS ||
           property->bidi_class == UTF8PROC_BIDI_CLASS_B || property->bidi_class == UTF8PROC_BIDI_CLASS_S;
}

/* Whether the character at `*offset` belongs to `set`. Moves past it. */
static bool is_stripped(jinja_str str, size_t *offset, const jinja_str *set) {
    const size_t start = *offset;
    const int32_t c = jinja_next_char(str, offset);
    return set ? jinja_find(*set, jinja_substring(str, start, *offset), 0) != JINJA_NOT_FOUND : jinja_is_space(c);
}

jinja_str jinja_strip(jinja_str str, const jinja_str *set, enum jinja_sides sides) {
    size_t start = 0, end = str.size;
    for (size_t next = 0; sides & JINJA_LEFT && start < end && is_stripped(str, &next, set);) start = next;
    while (sides & JINJA_RIGHT && end > start) {
        const size_t previous = GGML_MAX(jinja_previous_offset(str, end), start);
        if (!is_stripped(str, &(size_t){previous}, set)) break;
        end = previous;
    }
    return jinja_substring(str, start, end);
}

jinja_builder *jinja_build(jinja_run *run) {
    jinja_builder *builder = JINJA_NEW(run, jinja_builder);
    builder->run = run;
    builder->bytes = builder->marks = jinja_alloc(run, 0, 1);
    return builder;
}

jinja_str jinja_built(jinja_builder *builder) {
    return (jinja_str){builder->bytes, builder->marks, builder->size, builder};
}

void jinja_put(jinja_builder *builder, jinja_str str) {
    const size_t size = builder->size + str.size;
    if (size > JINJA_MAX_TEXT) jinja_exceed(builder->run, JINJA_MAX_TEXT, "bytes of text");
    if (size > builder->capacity) {
        builder->capacity = GGML_MIN(GGML_MAX(size + 32, 2 * builder->capacity), (size_t)JINJA_MAX_TEXT);
        builder->bytes = jinja_regrow(builder->run, builder->bytes, builder->size, builder->capacity, 1);
        builder->marks = jinja_regrow(builder->run, builder->marks, builder->size, builder->capacity, 1);
    }
    memcpy(builder->bytes + builder->size, str.bytes, str.size);
    if (str.marks) memcpy(builder->marks + builder->size, str.marks, str.size);
    builder->size = size;
}

void jinja_put_marked(jinja_builder *builder, const char *bytes, size_t size, bool mark) {
    jinja_put(builder, (jinja_str){.bytes = bytes, .size = size});
    memset(builder->marks + builder->size - size, mark, size);
}

void jinja_put_text(jinja_builder *builder, const char *text) { jinja_put(builder, jinja_literal(text)); }

void jinja_put_char(jinja_builder *builder, int32_t c, bool mark) {
    uint8_t bytes[4];
    const size_t size = utf8proc_encode_char(utf8proc_codepoint_valid(c) ? c : 0xFFFD, bytes);
    jinja_put_marked(builder, (const char *)bytes, size, mark);
}

void jinja_put_repeated(jinja_builder *builder, jinja_str str, int64_t count) {
    if (!str.size) return;
    if (count > JINJA_MAX_TEXT / (int64_t)str.size) jinja_exceed(builder->run, JINJA_MAX_TEXT, "bytes of text");
    for (int64_t i = 0; i < count; i++) jinja_put(builder, str);
}

void jinja_put_format(jinja_builder *builder, bool mark, const char *format, ...) {
    char text[512]; /* enough for any double with 100 decimals */
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    jinja_put_marked(builder, text, strlen(text), mark);
}

jinja_str jinja_concat(jinja_run *run, jinja_str left, jinja_str right) {
    jinja_builder *builder = left.builder;
    if (!builder || builder->size != left.size) {
        builder = jinja_build(run);
        jinja_put(builder, left);
    }
    jinja_put(builder, right);
    return jinja_built(builder);
}
