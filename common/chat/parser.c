#include "chat/parser.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "chat/calls.h"
#include "util/json.h"

enum place { IN_CONTENT, IN_REASONING, IN_CALL };

/* A text that drops the white space around blocks. */
struct channel {
    struct text *text;
    struct text gap;  /* white space that waits for more text */
    bool after_block; /* no text has come since a block began or ended */
};

/* It takes one byte at a time, so chunking cannot matter. */
struct chat_parser {
    const struct chat_format *format;
    const json_t *tools;
    size_t n_spellings; /* 0 without tools */
    bool finds_reasoning;
    enum place place;
    struct text held; /* the possible start of a marker, or the call so far */
    struct channel reasoning, content;
    struct chat_reply reply;
    size_t calls_capacity;
};

struct chat_parser *chat_parser_create(const struct chat_prompt *prompt, const json_t *tools) {
    struct chat_parser *parser = ggml_heap_alloc(1, sizeof *parser);
    if (!parser) return NULL;
    *parser = (struct chat_parser){
        .format = prompt->format,
        .tools = tools,
        .n_spellings = json_array_size(tools) ? chat_format_n_spellings(prompt->format) : 0,
        .finds_reasoning = !prompt->merges_reasoning,
        .place = prompt->inside_reasoning && !prompt->merges_reasoning ? IN_REASONING : IN_CONTENT,
        .reasoning = {.text = &parser->reply.reasoning, .after_block = true},
        .content = {.text = &parser->reply.content, .after_block = prompt->after_reasoning},
    };
    return parser;
}

void chat_parser_free(struct chat_parser *parser) {
    if (!parser) return;
    for (struct chat_tool_call *call = parser->reply.calls; parser->reply.n_calls--; call++) {
        free(call->name);
        free(call->arguments);
        free(call->id);
    }
    free(parser->reply.calls);
    text_free(&parser->reply.reasoning);
    text_free(&parser->reply.content);
    text_free(&parser->reasoning.gap);
    text_free(&parser->content.gap);
    text_free(&parser->held);
    free(parser);
}

const struct chat_reply *chat_parser_reply(const struct chat_parser *parser) { return &parser->reply; }

static bool close_gap(struct channel *channel) {
    const bool ok = text_append(channel->text, channel->gap.data, channel->gap.size);
    text_truncate(&channel->gap, 0);
    return ok;
}

static bool write_byte(struct channel *channel, char byte) {
    if (isspace((unsigned char)byte)) return channel->after_block || text_append(&channel->gap, &byte, 1);
    channel->after_block = false;
    return close_gap(channel) && text_append(channel->text, &byte, 1);
}

static void mark_block(struct channel *channel) {
    channel->after_block = true;
    if (!channel->text->size) text_truncate(&channel->gap, 0);
}

/* Passes on the first `count` held bytes as text. */
static bool release(struct chat_parser *parser, size_t count) {
    struct text *held = &parser->held;
    struct channel *channel = parser->place == IN_REASONING ? &parser->reasoning : &parser->content;
    for (size_t i = 0; i < count; i++) {
        if (!write_byte(channel, held->data[i])) return false;
    }
    if (count) memmove(held->data, held->data + count, held->size - count);
    text_truncate(held, held->size - count);
    return true;
}

static bool add_call(struct chat_parser *parser, const json_t *call) {
    struct chat_reply *reply = &parser->reply;
    if (!GGML_RESERVE(reply->calls, parser->calls_capacity, reply->n_calls + 1)) return false;
    const char *id = json_member_string(call, "id");
    struct text arguments = {0};
    const bool ok = text_append_exact_json(&arguments, json_object_get(call, "arguments"));
    struct chat_tool_call *added = &reply->calls[reply->n_calls++];
    *added = (struct chat_tool_call){ggml_heap_strdup(json_member_string(call, "name")), arguments.data,
                                     id ? ggml_heap_strdup(id) : NULL};
    return ok && added->name && (added->id || !id);
}

static bool ends_with(const struct text *text, struct chat_marker marker) {
    return text->size >= marker.size && memcmp(text->data + text->size - marker.size, marker.text, marker.size) == 0;
}

/* A closer may also stand inside an argument, so a call ends at the first one with which it can be read. */
static bool try_to_end_call(struct chat_parser *parser) {
    bool may_end = false;
    for (size_t i = 0; i < parser->n_spellings; i++) {
        may_end |= ends_with(&parser->held, chat_format_closer(parser->format, i));
    }
    json_t *calls =
        may_end ? chat_calls_read(parser->format, parser->tools, parser->held.data, parser->held.size) : NULL;
    if (!calls) return true;
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(calls); i++) ok = add_call(parser, json_array_get(calls, i));
    json_decref(calls);
    text_truncate(&parser->held, 0);
    mark_block(&parser->content);
    parser->place = IN_CONTENT;
    return ok;
}

/* What the held bytes are, among the markers that were offered. */
struct sighting {
    const struct text *held;
    bool may_grow, is_whole;
    enum place leads_to;
};

static void offer(struct sighting *sighting, struct chat_marker marker, enum place leads_to) {
    const struct text *held = sighting->held;
    if (held->size > marker.size || memcmp(held->data, marker.text, held->size) != 0) return;
    sighting->may_grow = true;
    if (held->size < marker.size) return;
    sighting->is_whole = true;
    sighting->leads_to = leads_to;
}

static struct chat_marker marker_of(const char *text) { return (struct chat_marker){text, strlen(text)}; }

static struct sighting look_for_markers(const struct chat_parser *parser) {
    const struct chat_format *format = parser->format;
    struct sighting sighting = {.held = &parser->held};
    if (parser->place == IN_REASONING) {
        offer(&sighting, marker_of(format->reasoning_close), IN_CONTENT);
        return sighting;
    }
    const bool at_start = !parser->reply.content.size;
    if (at_start && parser->finds_reasoning) offer(&sighting, marker_of(format->reasoning_open), IN_REASONING);
    for (size_t i = 0; i < CHAT_MAX_SPELLINGS && format->silent[i]; i++) {
        offer(&sighting, marker_of(format->silent[i]), IN_CONTENT);
    }
    for (size_t i = 0; i < parser->n_spellings && (at_start || !format->calls_come_first); i++) {
        offer(&sighting, chat_format_opener(format, i), IN_CALL);
    }
    return sighting;
}

static bool take_byte(struct chat_parser *parser, char byte) {
    if (!text_append(&parser->held, &byte, 1)) return false;
    if (parser->place == IN_CALL) return try_to_end_call(parser);
    while (parser->held.size) {
        const struct sighting sighting = look_for_markers(parser);
        if (sighting.is_whole) parser->place = sighting.leads_to;
        if (sighting.is_whole && parser->place != IN_CALL) {
            text_truncate(&parser->held, 0);
            mark_block(&parser->content);
        }
        if (sighting.may_grow) return true;
        if (!release(parser, 1)) return false;
    }
    return true;
}

bool chat_parser_feed(struct chat_parser *parser, const char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if (!take_byte(parser, bytes[i])) return false;
    }
    return true;
}

bool chat_parser_finish(struct chat_parser *parser) {
    return release(parser, parser->held.size) && (parser->content.after_block || close_gap(&parser->content));
}

static json_t *chat_tool_call_to_json(const struct chat_tool_call *call) {
    return json_pack("{s:s*, s:s, s:{s:s, s:s}}", "id", call->id, "type", "function", "function", "name", call->name,
                     "arguments", call->arguments);
}

json_t *chat_reply_to_message(const struct chat_reply *reply) {
    json_t *message = json_pack("{s:s}", "role", "assistant"), *calls = json_array();
    const bool only_calls = reply->n_calls && !reply->content.size;
    bool ok = json_put(message, "content", only_calls ? json_null() : json_from_text(&reply->content)) &&
              (!reply->reasoning.size || json_put(message, "reasoning_content", json_from_text(&reply->reasoning)));
    for (size_t i = 0; ok && i < reply->n_calls; i++) ok = json_push(calls, chat_tool_call_to_json(&reply->calls[i]));
    ok = ok && (!reply->n_calls || json_put(message, "tool_calls", json_incref(calls)));
    json_decref(calls);
    return json_keep_if(ok, message);
}
