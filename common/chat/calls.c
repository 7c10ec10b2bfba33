#include "chat/calls.h"

#include <ctype.h>
#include <string.h>

#include "util/json.h"

struct reader {
    const struct chat_format *format;
    const json_t *tools;
    const char *at, *end;
};

const json_t *chat_find_tool(const json_t *tools, const char *name) {
    for (size_t i = 0; name && i < json_array_size(tools); i++) {
        const json_t *function = json_object_get(json_array_get(tools, i), "function");
        if (json_member_is(function, "name", name)) return function;
    }
    return NULL;
}

static const char *type_of(const json_t *value) {
    static const char *const names[] = {
        [JSON_OBJECT] = "object", [JSON_ARRAY] = "array",  [JSON_STRING] = "string", [JSON_INTEGER] = "integer",
        [JSON_REAL] = "number",   [JSON_TRUE] = "boolean", [JSON_FALSE] = "boolean", [JSON_NULL] = "null",
    };
    return names[json_typeof(value)];
}

bool chat_schema_names_type(const json_t *schema, const char *type) {
    const json_t *constant = json_object_get(schema, "const"), *item;
    bool found = json_member_is(schema, "type", type) || (constant && strcmp(type_of(constant), type) == 0);
    size_t i;
    json_array_foreach(json_object_get(schema, "type"), i, item) {
        found |= json_is_string(item) && strcmp(json_string_value(item), type) == 0;
    }
    json_array_foreach(json_object_get(schema, "enum"), i, item) found |= strcmp(type_of(item), type) == 0;
    json_array_foreach(json_object_get(schema, "anyOf"), i, item) found |= chat_schema_names_type(item, type);
    json_array_foreach(json_object_get(schema, "oneOf"), i, item) found |= chat_schema_names_type(item, type);
    return found;
}

static void skip_spaces(struct reader *reader) { reader->at += strspn(reader->at, " \t\r\n"); }

static bool accept(struct reader *reader, const char *text) {
    skip_spaces(reader);
    if (strncmp(reader->at, text, strlen(text)) != 0) return false;
    reader->at += strlen(text);
    return true;
}

/* Matches `*spelling` up to its next hole or its end, whatever the white space. */
static bool read_literal(struct reader *reader, const char **spelling) {
    for (; **spelling && **spelling != '%'; ++*spelling) {
        if (!isspace((unsigned char)**spelling) && !accept(reader, (char[]){**spelling, '\0'})) return false;
    }
    return true;
}

static json_t *read_until(struct reader *reader, const char *stop, size_t stop_size) {
    const char *start = reader->at, *found = memmem(start, reader->end - start, stop, stop_size);
    if (found) reader->at = found;
    return found ? json_from_bytes(start, found - start) : NULL;
}

static json_t *read_word(struct reader *reader) {
    skip_spaces(reader);
    const char *start = reader->at;
    reader->at += strcspn(start, " \t\r\n\"<>[]{}");
    return reader->at > start ? json_from_bytes(start, reader->at - start) : NULL;
}

static json_t *read_json_object(struct reader *reader) {
    json_error_t error;
    json_t *value = json_loadb(reader->at, reader->end - reader->at, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &error);
    if (value) reader->at += error.position;
    return json_keep_if(json_is_object(value), value);
}

/* Templates print some values as Python does, and models imitate them. */
static json_t *parse_bare(const char *text, size_t size) {
    static const char *const python[][2] = {{"True", "true"}, {"False", "false"}, {"None", "null"}};
    for (size_t i = 0; i < GGML_COUNTOF(python); i++) {
        if (size == strlen(python[i][0]) && memcmp(text, python[i][0], size) == 0) text = python[i][1];
    }
    return json_parse(text, size);
}

static json_t *read_quoted_value(struct reader *reader, int depth);

static json_t *read_quoted_string(struct reader *reader) {
    json_t *string = read_until(reader, reader->format->quote, strlen(reader->format->quote));
    accept(reader, reader->format->quote);
    return string;
}

static bool read_quoted_member(struct reader *reader, json_t *object, int depth) {
    json_t *key = accept(reader, reader->format->quote) ? read_quoted_string(reader) : read_until(reader, ":", 1);
    const bool ok =
        key && accept(reader, ":") && json_put(object, json_string_value(key), read_quoted_value(reader, depth));
    json_decref(key);
    return ok;
}

static json_t *read_quoted_container(struct reader *reader, json_t *container, const char *close, int depth) {
    if (accept(reader, close)) return container;
    bool ok = depth < JSON_MAX_NESTING;
    do {
        ok = ok && (json_is_object(container) ? read_quoted_member(reader, container, depth + 1)
                                              : json_push(container, read_quoted_value(reader, depth + 1)));
    } while (ok && accept(reader, ","));
    return json_keep_if(ok && accept(reader, close), container);
}

static json_t *read_quoted_value(struct reader *reader, int depth) {
    if (accept(reader, reader->format->quote)) return read_quoted_string(reader);
    if (accept(reader, "{")) return read_quoted_container(reader, json_object(), "}", depth);
    if (accept(reader, "[")) return read_quoted_container(reader, json_array(), "]", depth);
    const char *start = reader->at;
    reader->at += strcspn(start, ",]}");
    return parse_bare(start, reader->at - start);
}

/* Bare text is a string, unless it reads as a value of another type that the schema would rather have. */
static json_t *typed_value(const char *text, size_t size, const json_t *schema) {
    json_t *value = parse_bare(text, size);
    const bool is_named = value && (chat_schema_names_type(schema, type_of(value)) ||
                                    (json_is_integer(value) && chat_schema_names_type(schema, "number")));
    if (value && !json_is_string(value) && (is_named || !chat_schema_names_type(schema, "string"))) return value;
    json_decref(value);
    return json_from_bytes(text, size);
}

/* `hole` points to the %v of the spelling. A line break on either side of it is the spelling's, not the value's. */
static json_t *read_bare_value(struct reader *reader, const char *hole, const json_t *schema) {
    const char *closer = hole + 2 + (hole[2] == '\n');
    const char *start = reader->at + (hole[-1] == '\n' && *reader->at == '\n');
    const char *end = memmem(start, reader->end - start, closer, strcspn(closer, "\n"));
    if (!end) return NULL;
    reader->at = end;
    return typed_value(start, end - start - (hole[2] == '\n' && end > start && end[-1] == '\n'), schema);
}

static bool read_tagged_argument(struct reader *reader, const json_t *properties, json_t *arguments) {
    const char *spelling = reader->format->argument;
    json_t *key = read_literal(reader, &spelling) ? read_until(reader, spelling + 2, 1) : NULL;
    if (!key) return false;
    const char *name = json_string_value(key);
    spelling += 2;
    json_t *value =
        read_literal(reader, &spelling) ? read_bare_value(reader, spelling, json_object_get(properties, name)) : NULL;
    spelling += 2;
    const bool ok = value && read_literal(reader, &spelling) && json_put(arguments, name, json_incref(value));
    json_decref(value);
    json_decref(key);
    return ok;
}

static json_t *read_tagged_arguments(struct reader *reader, const json_t *call) {
    const json_t *tool = chat_find_tool(reader->tools, json_member_string(call, "name"));
    const json_t *properties = json_object_get(json_object_get(tool, "parameters"), "properties");
    json_t *arguments = json_object();
    for (struct reader ahead = *reader; read_tagged_argument(&ahead, properties, arguments);) *reader = ahead;
    return arguments;
}

static bool read_hole(struct reader *reader, char kind, json_t *call) {
    switch (kind) {
    case 'n': return json_put(call, "name", read_word(reader));
    case 'i': return json_put(call, "id", read_word(reader));
    case 'j': return json_put(call, "arguments", read_json_object(reader));
    case 't': return json_put(call, "arguments", read_tagged_arguments(reader, call));
    case 'g':
        return accept(reader, "{") && json_put(call, "arguments", read_quoted_container(reader, json_object(), "}", 0));
    default: return true;
    }
}

static bool read_spelling(struct reader *reader, const char *spelling, json_t *call) {
    for (; read_literal(reader, &spelling); spelling += 2) {
        if (!*spelling) return true;
        if (!read_hole(reader, spelling[1], call)) break;
    }
    return false;
}

static bool read_call(struct reader *reader, json_t *calls) {
    for (size_t i = 0; i < chat_format_n_spellings(reader->format); i++) {
        struct reader ahead = *reader;
        json_t *call = json_object();
        if (read_spelling(&ahead, reader->format->calls[i], call)) {
            *reader = ahead;
            return json_push(calls, call);
        }
        json_decref(call);
    }
    return false;
}

static bool read_list(struct reader *reader, json_t *calls) {
    const struct chat_format *format = reader->format;
    if (!read_spelling(reader, format->list_open, NULL) || !read_call(reader, calls)) return false;
    while (!accept(reader, format->list_close)) {
        if (!read_spelling(reader, format->between_calls, NULL) || !read_call(reader, calls)) return false;
    }
    return true;
}

json_t *chat_calls_read(const struct chat_format *format, const json_t *tools, const char *text, size_t size) {
    struct reader reader = {format, tools, text, text + size};
    json_t *calls = json_array();
    const bool ok = format->list_open ? read_list(&reader, calls) : read_call(&reader, calls);
    return json_keep_if(ok && reader.at == reader.end, calls);
}
