/* A tokenizer on its way from a checkpoint's files to GGUF keys. The readers fill it, and tokenizer.c writes it. */
#pragma once

#include <jansson.h>

#include "llama.h"
#include "util/text.h"

#define SPACE_MARK "\xE2\x96\x81" /* U+2581, which stands for a space in SentencePiece's tokens */

enum tokenizer_family { FAMILY_BYTE_LEVEL, FAMILY_SENTENCEPIECE_BPE, FAMILY_WORDPIECE, FAMILY_UNIGRAM, FAMILY_RWKV };

enum draft_role { DRAFT_BOS, DRAFT_EOS, DRAFT_UNKNOWN, DRAFT_SEP, DRAFT_PAD, DRAFT_MASK, N_DRAFT_ROLES };

enum { MAX_DRAFT_TOKENS = (1 << 24) - 1, MAX_DRAFT_FRAME = 8, MAX_TOKENIZER_FILE_SIZE = 1 << 28 };

enum { DRAFT_ENDS_GENERATION = 1 << 15 };

struct draft_token {
    struct text text; /* as the checkpoint spells it; empty where no token has this id */
    double score;
    enum llama_token_type type;
    unsigned attrs; /* DRAFT_ENDS_GENERATION, and those of enum llama_token_attr that say how it is matched */
    bool is_added;
};

/* The tokens that go on one side of a text. */
struct draft_frame {
    int32_t ids[MAX_DRAFT_FRAME];
    size_t size;
};

struct tokenizer_draft {
    const char *folder;
    json_t *config;       /* tokenizer_config.json over special_tokens_map.json */
    json_t *model_config; /* config.json, if there is one */

    enum tokenizer_family family;
    struct draft_token *tokens;
    size_t n_tokens, tokens_capacity;
    json_t *merges; /* "left right", by rank; NULL for a model without */
    json_t *steps;  /* spelled as in docs/tokenizers.md */
    size_t first_split_step;
    struct text charsmap;
    struct text subword_prefix; /* WordPiece's "##" */
    size_t max_word_chars;
    bool adds_space_prefix, squeezes_spaces, whole_words, separate_unknowns, cleans_up_spaces;

    llama_token roles[N_DRAFT_ROLES];
    struct draft_frame before_text, after_text;
    bool lists_added_tokens; /* false if the special tokens are known only from the configuration */
};

/* ---- tokenizer_draft.c ---- */

/* Appends a file of the folder to `out`, or leaves `out->data` NULL if there is no such file. */
bool draft_read_file(const struct tokenizer_draft *draft, const char *name, bool is_text, struct text *out);

/* Sets `*object`, which the caller releases. A file that is not there gives NULL. */
bool draft_read_json(const struct tokenizer_draft *draft, const char *name, json_t **object);

/* Calls `read` with each line that is not blank. A line ends in a line feed, or with the text. */
bool draft_read_lines(struct tokenizer_draft *draft, const struct text *file,
                      bool (*read)(struct tokenizer_draft *draft, const char *line));

/* The string under `key`, or "". */
const char *draft_json_string(const json_t *object, const char *key);
bool draft_json_bool(const json_t *object, const char *key, bool absent);

/* Takes over `value`, which may be NULL after a failed allocation. */
bool draft_json_append(json_t *array, json_t *value);

/* Returns the token with that id, now of that text and type, or NULL. */
struct draft_token *draft_set_token(struct tokenizer_draft *draft, json_int_t id, const char *text, size_t size,
                                    enum llama_token_type type);

/* Adds a token described as in tokenizer.json's added_tokens. The first description of an id counts. */
bool draft_add_token(struct tokenizer_draft *draft, json_int_t id, const json_t *description);
llama_token draft_find_token(const struct tokenizer_draft *draft, const char *text);
bool draft_add_step(struct tokenizer_draft *draft, const char *format, ...) GGML_ATTRIBUTE_FORMAT(2, 3);
bool draft_frame_push(struct draft_frame *frame, json_int_t id);

/* ---- The readers of a tokenizer, each from the bytes of its file ---- */

bool draft_from_json(struct tokenizer_draft *draft, const struct text *file);
bool draft_from_word_list(struct tokenizer_draft *draft, const struct text *file);
bool draft_from_sentencepiece(struct tokenizer_draft *draft, const struct text *file);
bool draft_from_tiktoken(struct tokenizer_draft *draft, const struct text *file);
bool draft_from_rwkv_list(struct tokenizer_draft *draft, const struct text *file);

/* tokenizer_steps.c: the parts of tokenizer.json with these names, either of which may be null. */
bool draft_add_normalizer(struct tokenizer_draft *draft, const json_t *normalizer);
bool draft_add_pre_tokenizer(struct tokenizer_draft *draft, const json_t *pre_tokenizer);

/* tokenizer_config.c: what the files around the tokenizer add to it. */
bool draft_read_config(struct tokenizer_draft *draft);
bool draft_apply_config(struct tokenizer_draft *draft);

/* tokenizer_templates.c */
bool draft_write_chat_templates(const struct tokenizer_draft *draft, struct gguf_context *out);
