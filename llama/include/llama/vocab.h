/* Vocabularies: text to tokens and back. A vocabulary never changes, so any number of threads may use it at once. */
#ifndef LLAMA_VOCAB_H
#define LLAMA_VOCAB_H

#include "base.h"

GGML_BEGIN_DECLS

enum llama_vocab_type {
    LLAMA_VOCAB_TYPE_NONE = 0,   /* ids only, no text */
    LLAMA_VOCAB_TYPE_SPM = 1,    /* SentencePiece BPE */
    LLAMA_VOCAB_TYPE_BPE = 2,    /* BPE with ranked merges */
    LLAMA_VOCAB_TYPE_WPM = 3,    /* WordPiece */
    LLAMA_VOCAB_TYPE_UGM = 4,    /* Unigram */
    LLAMA_VOCAB_TYPE_RWKV = 5,   /* greedy longest match */
    LLAMA_VOCAB_TYPE_PLAMO2 = 6, /* not implemented */
};

/* The values of tokenizer.ggml.token_type in a GGUF file. */
enum llama_token_type {
    LLAMA_TOKEN_TYPE_UNDEFINED = 0,
    LLAMA_TOKEN_TYPE_NORMAL = 1,
    LLAMA_TOKEN_TYPE_UNKNOWN = 2,
    LLAMA_TOKEN_TYPE_CONTROL = 3,
    LLAMA_TOKEN_TYPE_USER_DEFINED = 4,
    LLAMA_TOKEN_TYPE_UNUSED = 5,
    LLAMA_TOKEN_TYPE_BYTE = 6,
};

enum llama_token_attr {
    LLAMA_TOKEN_ATTR_UNDEFINED = 0,
    LLAMA_TOKEN_ATTR_UNKNOWN = 1 << 0,
    LLAMA_TOKEN_ATTR_UNUSED = 1 << 1,
    LLAMA_TOKEN_ATTR_NORMAL = 1 << 2,
    LLAMA_TOKEN_ATTR_CONTROL = 1 << 3,
    LLAMA_TOKEN_ATTR_USER_DEFINED = 1 << 4,
    LLAMA_TOKEN_ATTR_BYTE = 1 << 5,
    LLAMA_TOKEN_ATTR_NORMALIZED = 1 << 6,  /* looked for after normalisation */
    LLAMA_TOKEN_ATTR_LSTRIP = 1 << 7,      /* swallows the white space before it */
    LLAMA_TOKEN_ATTR_RSTRIP = 1 << 8,      /* swallows the white space after it */
    LLAMA_TOKEN_ATTR_SINGLE_WORD = 1 << 9, /* not matched inside a word */
};

LLAMA_API enum llama_vocab_type llama_vocab_type(const struct llama_vocab *vocab);
LLAMA_API int32_t llama_vocab_n_tokens(const struct llama_vocab *vocab);

/* A token as the file stores it. For an id outside the vocabulary these record an error and return NULL or zero. */
LLAMA_API const char *llama_vocab_get_text(const struct llama_vocab *vocab, llama_token token);
LLAMA_API float llama_vocab_get_score(const struct llama_vocab *vocab, llama_token token);
LLAMA_API enum llama_token_attr llama_vocab_get_attr(const struct llama_vocab *vocab, llama_token token);

/* Whether `token` ends generation, and whether it is a control token. False for an id outside the vocabulary. */
LLAMA_API bool llama_vocab_is_eog(const struct llama_vocab *vocab, llama_token token);
LLAMA_API bool llama_vocab_is_control(const struct llama_vocab *vocab, llama_token token);

/* Tokens with a role, or LLAMA_TOKEN_NULL where the vocabulary has none. */
LLAMA_API llama_token llama_vocab_bos(const struct llama_vocab *vocab); /* starts a sequence */
LLAMA_API llama_token llama_vocab_eos(const struct llama_vocab *vocab); /* ends a sequence */
LLAMA_API llama_token llama_vocab_eot(const struct llama_vocab *vocab); /* ends a turn */
LLAMA_API llama_token llama_vocab_sep(const struct llama_vocab *vocab); /* separates a pair of texts */
LLAMA_API llama_token llama_vocab_nl(const struct llama_vocab *vocab);  /* line feed */
LLAMA_API llama_token llama_vocab_pad(const struct llama_vocab *vocab);
LLAMA_API llama_token llama_vocab_mask(const struct llama_vocab *vocab);

/* Fill-in-the-middle markers: prefix, suffix, middle, padding, repository name and file separator. */
LLAMA_API llama_token llama_vocab_fim_pre(const struct llama_vocab *vocab);
LLAMA_API llama_token llama_vocab_fim_suf(const struct llama_vocab *vocab);
LLAMA_API llama_token llama_vocab_fim_mid(const struct llama_vocab *vocab);
LLAMA_API llama_token llama_vocab_fim_pad(const struct llama_vocab *vocab);
LLAMA_API llama_token llama_vocab_fim_rep(const struct llama_vocab *vocab);
LLAMA_API llama_token llama_vocab_fim_sep(const struct llama_vocab *vocab);

/* Whether the model expects BOS before a text, EOS after it, and SEP between a pair of texts. */
LLAMA_API bool llama_vocab_get_add_bos(const struct llama_vocab *vocab);
LLAMA_API bool llama_vocab_get_add_eos(const struct llama_vocab *vocab);
LLAMA_API bool llama_vocab_get_add_sep(const struct llama_vocab *vocab);

/* Tokenizes `text_len` bytes, which need not be valid UTF-8. `add_special` frames the text with the tokens that the
 * model expects; `parse_special` turns the spelling of a control token into that token instead of ordinary text.
 * Returns the number of tokens, minus that number if it exceeds `n_tokens_max`, or INT32_MIN after an error. */
LLAMA_API int32_t llama_tokenize(const struct llama_vocab *vocab, const char *text, int32_t text_len,
                                 llama_token *tokens, int32_t n_tokens_max, bool add_special, bool parse_special);

/* The bytes from `start` up to, but not including, `end`. */
struct llama_text_span {
    int32_t start, end;
};

/* As llama_tokenize with `parse_special`, except that a control token's spelling stays ordinary text where it overlaps
 * one of the `spans`, which are sorted and do not overlap. Span borders do not otherwise affect the result. */
LLAMA_API int32_t llama_tokenize_with_plain_spans(const struct llama_vocab *vocab, const char *text, int32_t text_len,
                                                  const struct llama_text_span *spans, size_t n_spans,
                                                  llama_token *tokens, int32_t n_tokens_max, bool add_special);

/* Writes a token's bytes, without a NUL and without up to `lstrip` leading spaces. They may be part of a character.
 * Control and unknown tokens have bytes only if `special` is set.
 * Returns the number of bytes, minus that number if it exceeds `length`, or INT32_MIN after an error. */
LLAMA_API int32_t llama_token_to_piece(const struct llama_vocab *vocab, llama_token token, char *buf, int32_t length,
                                       int32_t lstrip, bool special);

/* The inverse of llama_tokenize. `remove_special` drops the framing that `add_special` adds, and `unparse_special`
 * spells out control tokens. Writes no NUL, and returns as llama_token_to_piece does. */
LLAMA_API int32_t llama_detokenize(const struct llama_vocab *vocab, const llama_token *tokens, int32_t n_tokens,
                                   char *text, int32_t text_len_max, bool remove_special, bool unparse_special);

/* For converters: the value of tokenizer.ggml.pre that cuts text as `steps` do. These are spelled as in the key
 * tokenizer.cria.steps and end with NULL. `whole_words` says that a word that is a token skips merging.
 * Returns "" if no value does, and NULL if a step is malformed. */
LLAMA_API const char *llama_pre_tokenizer_name(const char *const *steps, bool whole_words);

GGML_END_DECLS

#endif
