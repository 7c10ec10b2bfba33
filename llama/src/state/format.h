/* The layout of a state, which docs/state.md describes: a header, tokens, a record per sequence, and a CRC-32. */
#pragma once

#include <assert.h>

#include "context/context.h"

enum { STATE_GROUP_SIZE = 64, STATE_NO_SOURCE = -1 };
static_assert(STATE_GROUP_SIZE <= GGML_PAGE_SLOTS, "a group of tokens moves in one transfer");

/* What must agree between a state and the context that it is restored into. */
struct state_origin {
    char model_name[64];
    uint32_t weights_crc, rope_crc;
    int32_t type_k, type_v;
    uint64_t token_size, recurrent_size;
};

struct state_header {
    uint32_t magic, version;
    uint64_t size;
    struct state_origin origin;
    uint32_t n_tokens, n_sequences;
};

/* Its first `n_shared` tokens are those of an earlier record's sequence. The others follow it. */
struct state_record {
    int32_t id, length;
    int32_t source_id, n_shared;
};

static_assert(sizeof(struct state_header) == 120 && sizeof(struct state_record) == 16, "the format has no padding");

/* Which sequences a call is about. */
struct state_scope {
    struct llama_context *ctx;
    bool is_whole;
    llama_seq_id id; /* unless it is whole */
};

bool state_check_scope(struct state_scope scope);
struct state_origin state_origin_of(const struct llama_context *ctx);

/* The bytes that follow a record, apart from a window part. */
size_t state_record_size(const struct llama_memory_i *memory, const struct state_record *record);

/* The last of those, on a recurrent model: the tokens' ids, how many of the sequence's tokens led to the recurrent
 * state, and that state. */
size_t state_recurrent_part_size(const struct llama_memory_i *memory, const struct state_record *record);

/* Bytes go to `file` if it is set, and otherwise to `buffer`, which has room. */
struct state_sink {
    FILE *file;
    uint8_t *buffer;
    uint32_t crc;
};

bool state_put(struct state_sink *sink, const void *bytes, size_t size);
bool state_put_ids(struct state_sink *sink, const struct llama_memory_i *memory, const struct state_record *record);

/* Memory for a group of tokens of any of the stores. The caller frees it. */
void *state_new_scratch(const struct llama_memory_i *memory);

/* The scope has been checked. */
size_t state_size(struct state_scope scope, size_t n_tokens);
bool state_write(struct state_scope scope, const llama_token *tokens, size_t n_tokens, struct state_sink sink);

/* Where the tokens of a file go. */
struct state_tokens {
    llama_token *data;
    size_t capacity, *count;
};

/* Returns the bytes read, or 0. Without `tokens` they are skipped. */
size_t state_read(struct state_scope scope, const uint8_t *bytes, size_t size, const struct state_tokens *tokens);
