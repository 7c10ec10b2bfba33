/* Watches a text for what wakes a lazy grammar. */
#pragma once

#include "vocab/pattern.h"

struct trigger_pattern {
    pcre2_code *code;
    size_t search_from; /* no match starts earlier */
};

struct triggers {
    struct trigger_pattern *patterns;
    size_t n_patterns;
    llama_token *tokens;
    size_t n_tokens;

    /* What was seen so far. */
    struct byte_buffer text;
    llama_token *seen;
    size_t n_seen, seen_capacity;
};

/* The patterns are regular expressions over bytes, unless they are `literal`. */
struct trigger_list {
    const char *const *patterns;
    size_t n_patterns;
    bool literal;
    const llama_token *tokens;
    size_t n_tokens;
};

/* Both fill a zeroed struct, which needs triggers_free even if they fail. */
bool triggers_init(struct triggers *triggers, const struct trigger_list *list);
bool triggers_copy(struct triggers *copy, const struct triggers *triggers);
void triggers_free(struct triggers *triggers);
void triggers_reset(struct triggers *triggers);

/* What the grammar has to catch up on: the last `count` of the seen tokens, less the start of the first. */
struct awakening {
    size_t count, n_skipped;
};

/* Adds a token to those seen. The count is 0 while nothing triggers. */
bool triggers_watch(struct triggers *triggers, const struct llama_vocab *vocab, llama_token token,
                    struct awakening *awakening);
