/* What llama.h lets a program ask of a vocabulary. */
#include "vocab/state.h"

static bool contains(const struct llama_vocab *vocab, llama_token token) {
    return vocab && token >= 0 && token < vocab->tokens.size;
}

bool vocab_check_token(const struct llama_vocab *vocab, llama_token token) {
    if (contains(vocab, token)) return true;
    ggml_set_error(GGML_ERROR_INVALID, "token %d is outside the vocabulary of %d", token, llama_vocab_n_tokens(vocab));
    return false;
}

enum llama_vocab_type llama_vocab_type(const struct llama_vocab *vocab) {
    return vocab ? vocab->model->type : LLAMA_VOCAB_TYPE_NONE;
}

int32_t llama_vocab_n_tokens(const struct llama_vocab *vocab) { return vocab ? vocab->tokens.size : 0; }

const char *llama_vocab_get_text(const struct llama_vocab *vocab, llama_token token) {
    return vocab_check_token(vocab, token) ? token_text(&vocab->tokens, token).data : NULL;
}

float llama_vocab_get_score(const struct llama_vocab *vocab, llama_token token) {
    return vocab_check_token(vocab, token) ? token_score(&vocab->tokens, token) : 0;
}

enum llama_token_attr llama_vocab_get_attr(const struct llama_vocab *vocab, llama_token token) {
    return vocab_check_token(vocab, token) ? vocab->tokens.entries[token].attrs & ~TOKEN_ENDS_GENERATION : 0;
}

bool llama_vocab_is_eog(const struct llama_vocab *vocab, llama_token token) {
    return contains(vocab, token) && token_has(&vocab->tokens, token, TOKEN_ENDS_GENERATION);
}

bool llama_vocab_is_control(const struct llama_vocab *vocab, llama_token token) {
    return contains(vocab, token) && token_has(&vocab->tokens, token, LLAMA_TOKEN_ATTR_CONTROL);
}

static llama_token role(const struct llama_vocab *vocab, enum token_role which) {
    return vocab ? vocab->roles[which] : LLAMA_TOKEN_NULL;
}

llama_token llama_vocab_bos(const struct llama_vocab *vocab) { return role(vocab, ROLE_BOS); }
llama_token llama_vocab_eos(const struct llama_vocab *vocab) { return role(vocab, ROLE_EOS); }
llama_token llama_vocab_eot(const struct llama_vocab *vocab) { return role(vocab, ROLE_EOT); }
llama_token llama_vocab_sep(const struct llama_vocab *vocab) { return role(vocab, ROLE_SEP); }
llama_token llama_vocab_pad(const struct llama_vocab *vocab) { return role(vocab, ROLE_PAD); }
llama_token llama_vocab_mask(const struct llama_vocab *vocab) { return role(vocab, ROLE_MASK); }
llama_token llama_vocab_fim_pre(const struct llama_vocab *vocab) { return role(vocab, ROLE_FIM_PRE); }
llama_token llama_vocab_fim_suf(const struct llama_vocab *vocab) { return role(vocab, ROLE_FIM_SUF); }
llama_token llama_vocab_fim_mid(const struct llama_vocab *vocab) { return role(vocab, ROLE_FIM_MID); }
llama_token llama_vocab_fim_pad(const struct llama_vocab *vocab) { return role(vocab, ROLE_FIM_PAD); }
llama_token llama_vocab_fim_rep(const struct llama_vocab *vocab) { return role(vocab, ROLE_FIM_REP); }
llama_token llama_vocab_fim_sep(const struct llama_vocab *vocab) { return role(vocab, ROLE_FIM_SEP); }
llama_token llama_vocab_nl(const struct llama_vocab *vocab) { return vocab ? vocab->newline : LLAMA_TOKEN_NULL; }

bool llama_vocab_get_add_bos(const struct llama_vocab *vocab) { return vocab && (vocab->flags & VOCAB_ADD_BOS); }
bool llama_vocab_get_add_eos(const struct llama_vocab *vocab) { return vocab && (vocab->flags & VOCAB_ADD_EOS); }
bool llama_vocab_get_add_sep(const struct llama_vocab *vocab) { return vocab && (vocab->flags & VOCAB_ADD_SEP); }

llama_token vocab_find_token(const struct llama_vocab *vocab, const char *text, size_t size) {
    return token_find(&vocab->tokens, text, size);
}
