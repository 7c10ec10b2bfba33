/* The tokens as the file stores them, and an index from text to id. */
#pragma once

#include "vocab/bytes.h"

enum {
    TOKEN_ID_BITS = 24,
    MAX_TOKENS = (1 << TOKEN_ID_BITS) - 1,
    MAX_TOKEN_SIZE = UINT16_MAX,
    TOKEN_ID_MASK = MAX_TOKENS,
    /* The attributes that give a token's type; the others say how an added token is matched. */
    TOKEN_TYPE_ATTRS = LLAMA_TOKEN_ATTR_NORMALIZED - 1,
    /* Found by spelling before the text is split, and the part of those that only `parse_special` finds. */
    TOKEN_HIDDEN_ATTRS = LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_UNKNOWN,
    TOKEN_ADDED_ATTRS = TOKEN_HIDDEN_ATTRS | LLAMA_TOKEN_ATTR_USER_DEFINED,
    /* What ordinary text may turn into. */
    TOKEN_TEXT_ATTRS = LLAMA_TOKEN_ATTR_NORMAL | LLAMA_TOKEN_ATTR_USER_DEFINED,
    TOKEN_ENDS_GENERATION = 1 << 15, /* kept with the attributes, but not one of them */
};

struct token_entry {
    uint32_t offset; /* into the table's texts */
    uint16_t size;
    uint16_t attrs;
};

struct token_table {
    int32_t size;
    struct token_entry *entries;
    float *scores;            /* NULL if the file has none */
    struct byte_buffer texts; /* each followed by a NUL */
    uint32_t *slots;          /* the id plus one, under a few bits of the text's hash that spare most comparisons */
    unsigned slot_bits;
};

bool token_table_read(struct token_table *table, const struct gguf_context *gguf);

/* For a model without a tokenizer: `size` unused tokens whose text is empty. */
bool token_table_init_blank(struct token_table *table, double size);
void token_table_free(struct token_table *table);

static inline struct vocab_bytes token_text(const struct token_table *table, llama_token token) {
    return (struct vocab_bytes){table->texts.data + table->entries[token].offset, table->entries[token].size};
}

static inline float token_score(const struct token_table *table, llama_token token) {
    return table->scores ? table->scores[token] : 0;
}

static inline bool token_has(const struct token_table *table, llama_token token, unsigned attrs) {
    return token != LLAMA_TOKEN_NULL && (table->entries[token].attrs & attrs);
}

/* These return LLAMA_TOKEN_NULL if no token has that text. */
llama_token token_find(const struct token_table *table, const char *text, size_t size);
static inline llama_token token_find_string(const struct token_table *table, const char *text) {
    return token_find(table, text, strlen(text));
}
