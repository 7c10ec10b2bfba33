#include "vocab/token_table.h"

#include <math.h>
#include <stdlib.h>

#include "vocab/keys.h"

static const uint16_t attrs_of_type[] = {
    [LLAMA_TOKEN_TYPE_UNDEFINED] = LLAMA_TOKEN_ATTR_UNDEFINED,
    [LLAMA_TOKEN_TYPE_NORMAL] = LLAMA_TOKEN_ATTR_NORMAL,
    [LLAMA_TOKEN_TYPE_UNKNOWN] = LLAMA_TOKEN_ATTR_UNKNOWN,
    [LLAMA_TOKEN_TYPE_CONTROL] = LLAMA_TOKEN_ATTR_CONTROL,
    [LLAMA_TOKEN_TYPE_USER_DEFINED] = LLAMA_TOKEN_ATTR_USER_DEFINED,
    [LLAMA_TOKEN_TYPE_UNUSED] = LLAMA_TOKEN_ATTR_UNUSED,
    [LLAMA_TOKEN_TYPE_BYTE] = LLAMA_TOKEN_ATTR_BYTE,
};

static uint32_t slot_tag(uint64_t hash) { return (uint32_t)(hash >> 31) << TOKEN_ID_BITS; }
static llama_token slot_token(uint32_t slot) { return (llama_token)(slot & TOKEN_ID_MASK) - 1; }

/* The slot that holds `text`, or else the empty one where it belongs. */
static inline uint32_t *find_slot(const struct token_table *table, uint64_t hash, const char *text, size_t size) {
    const size_t mask = ((size_t)1 << table->slot_bits) - 1;
    for (size_t i = hash >> (64 - table->slot_bits);; i = (i + 1) & mask) {
        uint32_t *slot = &table->slots[i];
        if (!*slot) return slot;
        if ((*slot & ~(uint32_t)TOKEN_ID_MASK) != slot_tag(hash)) continue;
        const struct vocab_bytes stored = token_text(table, slot_token(*slot));
        if (stored.size == size && memcmp(stored.data, text, size) == 0) return slot;
    }
}

llama_token token_find(const struct token_table *table, const char *text, size_t size) {
    return slot_token(*find_slot(table, hash_bytes(text, size), text, size));
}

static bool add_text(struct token_table *table, llama_token token, struct vocab_bytes text) {
    char placeholder[sizeof "[EMPTY_-2147483648]"];
    if (!text.size) {
        text = (struct vocab_bytes){placeholder, snprintf(placeholder, sizeof placeholder, "[EMPTY_%d]", token)};
    }
    if (text.size > MAX_TOKEN_SIZE) {
        return ggml_set_error(GGML_ERROR_LIMIT, "token %d has %zu bytes; the limit is %d", token, text.size,
                              MAX_TOKEN_SIZE);
    }
    const uint64_t hash = hash_bytes(text.data, text.size);
    uint32_t *slot = find_slot(table, hash, text.data, text.size);
    if (*slot) {
        return ggml_set_error(GGML_ERROR_INVALID, "tokens %d and %d have the same text, '%.64s'", slot_token(*slot),
                              token, text.data);
    }
    *slot = slot_tag(hash) | (uint32_t)(token + 1);
    table->entries[token] = (struct token_entry){table->texts.size, text.size, LLAMA_TOKEN_ATTR_NORMAL};
    return buffer_append(&table->texts, text.data, text.size + 1);
}

static bool allocate(struct token_table *table, double size, size_t n_indexed) {
    if (!(size >= 1)) return ggml_set_error(GGML_ERROR_INVALID, "the vocabulary has no tokens");
    if (size > MAX_TOKENS) {
        return ggml_set_error(GGML_ERROR_LIMIT, "the vocabulary has %.0f tokens; the limit is %d", size, MAX_TOKENS);
    }
    table->size = (int32_t)size;
    table->slot_bits = bits_to_count(2 * n_indexed);
    table->entries = ggml_heap_alloc(table->size, sizeof *table->entries);
    table->slots = ggml_heap_alloc((size_t)1 << table->slot_bits, sizeof *table->slots);
    return table->entries && table->slots;
}

static bool read_column(const struct token_table *table, const struct gguf_context *gguf, const char *key,
                        struct key_array *column) {
    if (!vocab_key_numbers(gguf, key, column)) return false;
    if (!column->gguf || column->size == (size_t)table->size) return true;
    return ggml_set_error(GGML_ERROR_INVALID, "%s has %zu values for %d tokens", key, column->size, table->size);
}

static bool read_types(struct token_table *table, const struct gguf_context *gguf) {
    struct key_array types = {0};
    if (!read_column(table, gguf, GGUF_KEY("token_type"), &types)) return false;
    for (size_t i = 0; i < types.size; i++) {
        const double type = vocab_number_at(&types, i);
        if (!(type >= 0 && type <= LLAMA_TOKEN_TYPE_BYTE)) {
            return ggml_set_error(GGML_ERROR_INVALID, "token %zu has the unknown type %g", i, type);
        }
        table->entries[i].attrs = attrs_of_type[(int)type];
    }
    return true;
}

static bool read_scores(struct token_table *table, const struct gguf_context *gguf) {
    struct key_array scores = {0};
    if (!read_column(table, gguf, GGUF_KEY("scores"), &scores)) return false;
    if (!scores.size) return true;
    table->scores = ggml_heap_alloc(scores.size, sizeof *table->scores);
    if (!table->scores) return false;
    for (size_t i = 0; i < scores.size; i++) {
        table->scores[i] = (float)vocab_number_at(&scores, i);
        if (isnan(table->scores[i])) return ggml_set_error(GGML_ERROR_INVALID, "the score of token %zu is NaN", i);
    }
    return true;
}

bool token_table_read(struct token_table *table, const struct gguf_context *gguf) {
    struct key_array texts = {0};
    if (!vocab_key_strings(gguf, GGUF_KEY("tokens"), &texts)) return false;
    if (!texts.gguf) return ggml_set_error(GGML_ERROR_INVALID, "%s is missing", GGUF_KEY("tokens"));
    if (!allocate(table, (double)texts.size, texts.size)) return false;
    for (llama_token token = 0; token < table->size; token++) {
        if (!add_text(table, token, vocab_string_at(&texts, token))) return false;
    }
    return read_types(table, gguf) && read_scores(table, gguf);
}

bool token_table_init_blank(struct token_table *table, double size) {
    if (!allocate(table, size, 0)) return false;
    for (llama_token token = 0; token < table->size; token++) table->entries[token].attrs = LLAMA_TOKEN_ATTR_UNUSED;
    return buffer_append(&table->texts, "", 1);
}

void token_table_free(struct token_table *table) {
    free(table->entries);
    free(table->scores);
    free(table->texts.data);
    free(table->slots);
}
