/* Byte strings as the tokenizer handles them: growing buffers, hashing, and UTF-8 that may be invalid. */
#pragma once

#include <string.h>
#include <utf8proc.h>

#include "vocab/vocab.h"

/* U+2581, which stands for a space in SentencePiece's tokens. */
#define SPACE_MARK "\xE2\x96\x81"
enum { SPACE_MARK_SIZE = 3, N_BYTE_VALUES = 256, FIRST_NON_ASCII = 0x80, MAX_CHAR_SIZE = 4, INVALID_CHAR = -1 };

/* Zero-initialise it, and free `data`. */
struct byte_buffer {
    char *data;
    size_t size, capacity;
};

static inline bool buffer_make_room(struct byte_buffer *buffer, size_t extra) {
    if (buffer->size + extra <= INT32_MAX) return GGML_RESERVE(buffer->data, buffer->capacity, buffer->size + extra);
    ggml_set_error(GGML_ERROR_LIMIT, "text grew past the limit of 2 GiB");
    return false;
}

static inline bool buffer_append(struct byte_buffer *buffer, const void *bytes, size_t size) {
    if (!size) return true;
    if (!buffer_make_room(buffer, size)) return false;
    memcpy(buffer->data + buffer->size, bytes, size);
    buffer->size += size;
    return true;
}

static inline bool buffer_append_char(struct byte_buffer *buffer, int32_t code) {
    utf8proc_uint8_t bytes[MAX_CHAR_SIZE];
    return buffer_append(buffer, bytes, utf8proc_encode_char(code, bytes));
}

static inline bool starts_with_space_mark(const char *data, size_t size) {
    return size >= SPACE_MARK_SIZE && memcmp(data, SPACE_MARK, SPACE_MARK_SIZE) == 0;
}

/* Fibonacci hashing: the high bits of the result are the well-mixed ones. */
static inline uint64_t hash_number(uint64_t number) { return number * 0x9E3779B97F4A7C15U; }

static inline uint64_t hash_bytes(const char *data, size_t size) {
    uint64_t hash = size, tail = 0;
    for (; size >= sizeof tail; data += sizeof tail, size -= sizeof tail) {
        uint64_t chunk;
        memcpy(&chunk, data, sizeof chunk);
        hash = hash_number(hash ^ chunk);
        hash ^= hash >> 32;
    }
    for (size_t i = 0; i < size; i++) tail = tail << 8 | (uint8_t)data[i];
    return hash_number(hash_number(hash) ^ tail);
}

/* The least b for which 2^b is at least `count`, and at least 1. */
static inline unsigned bits_to_count(size_t count) {
    return count <= 2 ? 1 : 64 - __builtin_clzll((unsigned long long)count - 1);
}

/* A byte that starts no valid character counts as a character of its own, with the code INVALID_CHAR. */
struct text_char {
    int32_t code;
    uint32_t size;
};

/* `size` is not zero. */
static inline struct text_char read_char(const char *data, size_t size) {
    const uint8_t *bytes = (const uint8_t *)data;
    if (bytes[0] < FIRST_NON_ASCII) return (struct text_char){bytes[0], 1};
    utf8proc_int32_t code;
    const utf8proc_ssize_t length = utf8proc_iterate(bytes, (utf8proc_ssize_t)size, &code);
    return length > 0 ? (struct text_char){code, (uint32_t)length} : (struct text_char){INVALID_CHAR, 1};
}

static inline bool is_continuation_byte(char byte) { return ((uint8_t)byte & 0xC0) == 0x80; }

static inline struct text_char read_last_char(const char *data, size_t size) {
    size_t length = 1;
    while (length < GGML_MIN(size, MAX_CHAR_SIZE) && is_continuation_byte(data[size - length])) length++;
    const struct text_char last = read_char(data + size - length, length);
    return last.size == length ? last : (struct text_char){INVALID_CHAR, 1};
}

static inline bool is_white_space(int32_t code) {
    enum { NEXT_LINE = 0x85 };
    if (code <= NEXT_LINE) return code == ' ' || (code >= '\t' && code <= '\r') || code == NEXT_LINE;
    const utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

static inline bool is_printable_ascii(char byte) { return byte >= ' ' && byte <= '~'; }

/* Adding sets a byte's top bit if it is over '~', and subtracting if it is under a space. */
static inline size_t printable_prefix_size(const char *data, size_t size) {
    const uint64_t ones = 0x0101010101010101U;
    size_t length = 0;
    for (uint64_t chunk; length + sizeof chunk <= size; length += sizeof chunk) {
        memcpy(&chunk, data + length, sizeof chunk);
        if ((chunk | (chunk + ones) | (chunk - ones * ' ')) & ones * FIRST_NON_ASCII) break;
    }
    while (length < size && is_printable_ascii(data[length])) length++;
    return length;
}

static inline size_t ascii_prefix_size(const char *data, size_t size) {
    size_t length = 0;
    for (uint64_t chunk; length + sizeof chunk <= size; length += sizeof chunk) {
        memcpy(&chunk, data + length, sizeof chunk);
        if (chunk & 0x8080808080808080U) break;
    }
    while (length < size && (uint8_t)data[length] < FIRST_NON_ASCII) length++;
    return length;
}
