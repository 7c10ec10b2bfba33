/* Tokenizing is a pipeline. Each step rewrites or cuts a piece of text and hands the results to the next step; the
 * last one, the model, turns words into tokens. Steps are spelled "name argument" (docs/tokenizers.md lists them). */
#pragma once

#include "vocab/pattern.h"

enum { MAX_STEPS = 32 };

struct piece {
    const char *data;
    uint32_t size;
    bool starts_text;
};

struct encoder;
struct step;
typedef bool step_function(struct encoder *encoder, const struct step *step, struct piece piece);

struct step {
    step_function *apply;
    struct pattern pattern;
    struct byte_buffer text;
    unsigned index;
};

/* Zero-initialise it. */
struct pipeline {
    struct step steps[MAX_STEPS + 1]; /* and room for the last */
    unsigned size;
};

bool pipeline_add(struct pipeline *pipeline, const char *spelling);
bool pipeline_add_all(struct pipeline *pipeline, const char *const *spellings); /* up to a NULL */

/* Sets the step that receives the words. */
void pipeline_end_with(struct pipeline *pipeline, step_function *apply);

/* The number of the first step that is `apply`, or the pipeline's size. */
unsigned pipeline_find(const struct pipeline *pipeline, step_function *apply);
static inline bool pipeline_has(const struct pipeline *pipeline, step_function *apply) {
    return pipeline_find(pipeline, apply) < pipeline->size;
}

void pipeline_free(struct pipeline *pipeline);

/* The state of one call. Zero-initialise all that does not apply. */
struct encoder {
    const struct llama_vocab *vocab;
    const struct llama_text_span *spans, *spans_end; /* the plain spans that are still ahead */
    bool piece_is_plain;                             /* the piece in the pipeline overlaps a plain span */
    llama_token *tokens;
    size_t n_tokens, tokens_capacity;
    struct byte_buffer rewritten[MAX_STEPS + 1]; /* each step's latest result */
    size_t max_piece_size;
    struct matcher matcher;
    char *scratch; /* for the model */
    size_t scratch_capacity;
    struct cached_word *cache;
    unsigned cache_bits;
};

bool encoder_run(struct encoder *encoder, const struct step *first, const char *text, size_t size);
void encoder_free(struct encoder *encoder);

static inline bool encoder_emit(struct encoder *encoder, llama_token token) {
    if (!GGML_RESERVE(encoder->tokens, encoder->tokens_capacity, encoder->n_tokens + 1)) return false;
    encoder->tokens[encoder->n_tokens++] = token;
    return true;
}

/* Memory that lasts until the next call, or NULL. */
static inline void *encoder_scratch(struct encoder *encoder, size_t size) {
    return GGML_RESERVE(encoder->scratch, encoder->scratch_capacity, size) ? encoder->scratch : NULL;
}

static inline bool step_pass(struct encoder *encoder, const struct step *step, struct piece piece) {
    return !piece.size || step[1].apply(encoder, step + 1, piece);
}

static inline bool step_pass_part(struct encoder *encoder, const struct step *step, struct piece piece, size_t start,
                                  size_t end) {
    return step_pass(encoder, step, (struct piece){piece.data + start, end - start, piece.starts_text && !start});
}

/* A step that rewrites its piece fills the empty buffer from step_output, and then passes it on. */
static inline struct byte_buffer *step_output(struct encoder *encoder, const struct step *step) {
    encoder->rewritten[step->index].size = 0;
    return &encoder->rewritten[step->index];
}

static inline bool step_pass_output(struct encoder *encoder, const struct step *step, struct piece original) {
    struct byte_buffer *output = &encoder->rewritten[step->index];
    if (output->size > encoder->max_piece_size) {
        return ggml_set_error(GGML_ERROR_LIMIT, "the tokenizer's normaliser grew the text past %zu bytes",
                              encoder->max_piece_size);
    }
    /* The previous step's result is used up, and touching fresh memory costs more than most steps do. */
    struct byte_buffer *spent = step->index ? output - 1 : NULL, *next = output + 1;
    if (spent && spent->data == original.data && spent->size == original.size && !next->data) {
        *next = (struct byte_buffer){spent->data, 0, spent->capacity};
        *spent = (struct byte_buffer){0};
    }
    return step_pass(encoder, step, (struct piece){output->data, output->size, original.starts_text});
}

/* added_tokens.c */
step_function step_added_tokens, step_normalized_added_tokens, step_late_added_tokens;

/* rewrite.c */
step_function step_replace, step_replace_unusual, step_surround_unusual, step_prepend, step_ensure_prefix,
    step_ensure_first_prefix, step_squeeze_spaces, step_mark_spaces;

/* unicode_forms.c */
step_function step_nfc, step_nfd, step_nfkc, step_nfkd, step_lowercase;

/* charsmap.c */
step_function step_charsmap, step_charsmap_by_grapheme;

/* split.c */
step_function step_isolate, step_keep, step_bert_words, step_drop, step_join_previous, step_join_next,
    step_split_at_spaces, step_split_at_marks, step_split_between_words;

/* byte_alphabet.c */
step_function step_byte_alphabet;
