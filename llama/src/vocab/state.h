/* A loaded vocabulary, and the stages that fill it. Private to this folder. */
#pragma once

#include "vocab/byte_alphabet.h"
#include "vocab/charsmap.h"
#include "vocab/piece_tries.h"
#include "vocab/pipeline.h"
#include "vocab/token_table.h"
#include "vocab/token_trie.h"

enum token_role {
    ROLE_BOS,
    ROLE_EOS,
    ROLE_EOT,
    ROLE_EOM,
    ROLE_UNKNOWN,
    ROLE_SEP,
    ROLE_PAD,
    ROLE_MASK,
    ROLE_FIM_PRE,
    ROLE_FIM_SUF,
    ROLE_FIM_MID,
    ROLE_FIM_PAD,
    ROLE_FIM_REP,
    ROLE_FIM_SEP,
    N_ROLES,
};

/* How a normal token's text spells its bytes. */
enum token_spelling { SPELLING_SPACE_MARKS, SPELLING_BYTE_ALPHABET, SPELLING_ESCAPES };

/* What a file leaves unsaid is decided by its model and pre-tokenizer, as a set of these. */
enum vocab_flag {
    VOCAB_ADD_BOS = 1 << 0,
    VOCAB_ADD_EOS = 1 << 1,
    VOCAB_ADD_SEP = 1 << 2,
    VOCAB_SPACE_PREFIX = 1 << 3,
    VOCAB_SQUEEZE_SPACES = 1 << 4,
    VOCAB_CLEAN_UP_SPACES = 1 << 5, /* when detokenizing */
    VOCAB_WHOLE_WORDS = 1 << 6,     /* a word that is a token skips merging */
    VOCAB_WHOLE_NEWLINES = 1 << 7,  /* so does a run of line feeds */
    VOCAB_NO_DEFAULT_BOS = 1 << 8,
    VOCAB_MASK_STRIPS_LEFT = 1 << 9,
    VOCAB_SEPARATE_UNKNOWNS = 1 << 10, /* a run of unknown characters is not one token */
    VOCAB_DESCRIBED = 1 << 11,         /* our own keys describe the tokenizer in full, so nothing is guessed */
};

enum { MAX_FRAME_TOKENS = 8 };

/* What `add_special` puts on one side of a text. */
struct frame {
    llama_token tokens[MAX_FRAME_TOKENS];
    unsigned size;
};

struct llama_vocab {
    const struct vocab_model *model;
    unsigned flags;
    struct token_table tokens;
    llama_token roles[N_ROLES];
    llama_token newline;
    struct frame before_text, after_text;

    struct pipeline pipeline;
    struct token_trie added, normalized_added;
    struct charsmap charsmap;
    struct byte_alphabet alphabet;
    bool joins_space_mark[N_BYTE_VALUES]; /* some token has this byte before a space mark */

    llama_token byte_tokens[N_BYTE_VALUES]; /* <0x00> to <0xFF> */
    struct merge *merges;                   /* by rank; without them, BPE goes by score */
    uint32_t *last_merge;                   /* for each token, one more than the rank of a merge that makes it */
    struct token_trie words;                /* the other models' tokens */
    double *word_scores;                    /* for Unigram */
    double unknown_score;
    double max_word_chars;

    struct byte_buffer pieces; /* each token's bytes as output */
    uint32_t *piece_offsets;
    _Atomic(struct piece_tries *) piece_tries;
};

/* A value of tokenizer.ggml.model. */
struct vocab_model {
    const char *name;
    enum llama_vocab_type type;
    enum token_spelling spelling;
    unsigned flags;
    const struct default_id *default_ids;
    bool (*add_steps)(struct llama_vocab *vocab); /* for a file that does not list its own */
    bool (*prepare)(struct llama_vocab *vocab, const struct gguf_context *gguf);
    bool (*encode_word)(struct encoder *encoder, const char *word, size_t size);
    bool has_pre_tokenizer;
};

/* Lists of these end with N_ROLES. */
struct default_id {
    enum token_role role;
    llama_token token;
};

/* Returns NULL, with an error, for an unknown name. */
const struct vocab_model *vocab_model_find(const char *name);

/* Adds the steps and flags of a value of tokenizer.ggml.pre. */
bool pre_tokenizer_apply(struct llama_vocab *vocab, const char *name);

/* Sets the roles, the tokens that end generation, the strip rules and the frames. */
bool roles_assign(struct llama_vocab *vocab, const struct gguf_context *gguf);
bool pieces_build(struct llama_vocab *vocab);
bool added_tokens_index(struct llama_vocab *vocab);
void split_find_word_borders(struct llama_vocab *vocab);

bool bpe_prepare(struct llama_vocab *vocab, const struct gguf_context *gguf);
bool bpe_encode(struct encoder *encoder, const char *word, size_t size);
bool unigram_prepare(struct llama_vocab *vocab, const struct gguf_context *gguf);
bool unigram_encode(struct encoder *encoder, const char *word, size_t size);
bool wordpiece_prepare(struct llama_vocab *vocab, const struct gguf_context *gguf);
bool wordpiece_encode(struct encoder *encoder, const char *word, size_t size);
bool rwkv_prepare(struct llama_vocab *vocab, const struct gguf_context *gguf);
bool rwkv_encode(struct encoder *encoder, const char *word, size_t size);

/* The last step of every vocabulary's pipeline: its model, behind a cache. */
step_function step_encode_word;

/* Emits byte tokens for text that no token covers, or else one unknown token for a whole run of such text. */
bool encoder_emit_leftover(struct encoder *encoder, const char *text, size_t size, size_t word_first_token);

/* Records an error unless `token` is in the vocabulary. */
bool vocab_check_token(const struct llama_vocab *vocab, llama_token token);
