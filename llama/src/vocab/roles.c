/* Which tokens are special, and how: from the file's keys, or else from their spelling. */
#include "vocab/keys.h"
#include "vocab/state.h"

enum { MAX_SPELLINGS = 12 };

static const struct role_source {
    const char *key, *older_key;
    bool ends_generation;
    const char *spellings[MAX_SPELLINGS]; /* the first that is a token has the role */
} sources[N_ROLES] = {
    [ROLE_BOS] = {.key = GGUF_KEY("bos_token_id"), .older_key = GGUF_KEY("cls_token_id")},
    [ROLE_EOS] = {.key = GGUF_KEY("eos_token_id"), .ends_generation = true},
    [ROLE_EOT] = {.key = GGUF_KEY("eot_token_id"),
                  .ends_generation = true,
                  .spellings = {"<|eot_id|>", "<|im_end|>", "<|end|>", "<end_of_turn>", "<end_of_utterance>", "<EOT>",
                                "_<EOT>", "[EOT]", "<｜end▁of▁sentence｜>", "<|endoftext|>", "<|end_of_text|>"}},
    [ROLE_EOM] = {.key = GGUF_KEY("eom_token_id"), .ends_generation = true, .spellings = {"<|eom_id|>"}},
    [ROLE_UNKNOWN] = {.key = GGUF_KEY("unknown_token_id")},
    [ROLE_SEP] = {.key = GGUF_KEY("seperator_token_id")},
    [ROLE_PAD] = {.key = GGUF_KEY("padding_token_id")},
    [ROLE_MASK] = {.key = GGUF_KEY("mask_token_id")},
    [ROLE_FIM_PRE] = {.key = GGUF_KEY("fim_pre_token_id"),
                      .older_key = GGUF_KEY("prefix_token_id"),
                      .spellings = {"<|fim_prefix|>", "<fim_prefix>", "<fim-prefix>", "<|code_prefix|>", "<PRE>",
                                    "▁<PRE>", "<｜fim▁begin｜>"}},
    [ROLE_FIM_SUF] = {.key = GGUF_KEY("fim_suf_token_id"),
                      .older_key = GGUF_KEY("suffix_token_id"),
                      .spellings = {"<|fim_suffix|>", "<fim_suffix>", "<fim-suffix>", "<|code_suffix|>", "<SUF>",
                                    "▁<SUF>", "<｜fim▁hole｜>"}},
    [ROLE_FIM_MID] = {.key = GGUF_KEY("fim_mid_token_id"),
                      .older_key = GGUF_KEY("middle_token_id"),
                      .spellings = {"<|fim_middle|>", "<fim_middle>", "<fim-middle>", "<|code_middle|>", "<MID>",
                                    "▁<MID>", "<｜fim▁end｜>"}},
    [ROLE_FIM_PAD] = {.key = GGUF_KEY("fim_pad_token_id"),
                      .ends_generation = true,
                      .spellings = {"<|fim_pad|>", "<fim_pad>", "<fim-pad>", "<PAD>", "[PAD]"}},
    [ROLE_FIM_REP] = {.key = GGUF_KEY("fim_rep_token_id"),
                      .ends_generation = true,
                      .spellings = {"<|fim_repo|>", "<|repo_name|>", "<fim-repo>", "<REPO>", "<reponame>"}},
    [ROLE_FIM_SEP] = {.key = GGUF_KEY("fim_sep_token_id"), .ends_generation = true, .spellings = {"<|file_sep|>"}},
};

static const char *const end_spellings[] = {
    "<|eot_id|>",
    "<|eom_id|>",
    "<|im_end|>",
    "<|end|>",
    "<|endoftext|>",
    "<|end_of_text|>",
    "<end_of_turn>",
    "<end_of_utterance>",
    "<|return|>",
    "<|call|>",
    "<|calls|>",
    "<|flush|>",
    "<EOT>",
    "_<EOT>",
    "[EOT]",
    "[EOS]",
    "</s>",
    "<eos>",
    "<turn|>",
    "<|tool_response>",
    "<｜end▁of▁sentence｜>",
};

/* gpt-oss structures a reply with these, so its reader has to see them. */
static const char *const visible_spellings[] = {"<|channel|>", "<|message|>", "<|start|>", "<|constrain|>"};

static const struct {
    const char *key;
    unsigned attr;
} attr_lists[] = {
    {OWN_KEY("lstrip_ids"), LLAMA_TOKEN_ATTR_LSTRIP},
    {OWN_KEY("rstrip_ids"), LLAMA_TOKEN_ATTR_RSTRIP},
    {OWN_KEY("single_word_ids"), LLAMA_TOKEN_ATTR_SINGLE_WORD},
    {OWN_KEY("normalized_ids"), LLAMA_TOKEN_ATTR_NORMALIZED},
    {OWN_KEY("end_ids"), TOKEN_ENDS_GENERATION},
};

static llama_token as_token(const struct llama_vocab *vocab, double id) {
    return id >= 0 && id < vocab->tokens.size ? (llama_token)id : LLAMA_TOKEN_NULL;
}

/* Other converters left some special tokens marked normal. Ours does not, so there a normal token is just text. */
static llama_token find_special(const struct llama_vocab *vocab, const char *spelling) {
    const llama_token token = token_find_string(&vocab->tokens, spelling);
    const bool is_text = (vocab->flags & VOCAB_DESCRIBED) && token_has(&vocab->tokens, token, LLAMA_TOKEN_ATTR_NORMAL);
    return is_text ? LLAMA_TOKEN_NULL : token;
}

static bool has_special(const struct llama_vocab *vocab, const char *spelling) {
    return find_special(vocab, spelling) != LLAMA_TOKEN_NULL;
}

static void change_attrs(struct llama_vocab *vocab, llama_token token, unsigned removed, unsigned added) {
    if (token == LLAMA_TOKEN_NULL) return;
    vocab->tokens.entries[token].attrs = (vocab->tokens.entries[token].attrs & ~removed) | added;
}

static bool assign_role(struct llama_vocab *vocab, const struct gguf_context *gguf, enum token_role role) {
    const struct role_source *source = &sources[role];
    double id = LLAMA_TOKEN_NULL;
    if (source->older_key && !vocab_key_number(gguf, source->older_key, &id)) return false;
    if (!vocab_key_number(gguf, source->key, &id)) return false;

    llama_token *token = &vocab->roles[role];
    if (as_token(vocab, id) != LLAMA_TOKEN_NULL) *token = as_token(vocab, id);
    for (const char *const *spelling = source->spellings; *spelling && *token == LLAMA_TOKEN_NULL; spelling++) {
        *token = find_special(vocab, *spelling);
        change_attrs(vocab, *token, TOKEN_TYPE_ATTRS, LLAMA_TOKEN_ATTR_CONTROL);
    }
    if (source->ends_generation) change_attrs(vocab, *token, 0, TOKEN_ENDS_GENERATION);
    return true;
}

static void mark_by_spelling(struct llama_vocab *vocab) {
    const unsigned type_and_end = TOKEN_TYPE_ATTRS | TOKEN_ENDS_GENERATION;
    for (size_t i = 0; i < GGML_COUNTOF(end_spellings); i++) {
        change_attrs(vocab, find_special(vocab, end_spellings[i]), type_and_end,
                     LLAMA_TOKEN_ATTR_CONTROL | TOKEN_ENDS_GENERATION);
    }
    for (size_t i = 0; i < GGML_COUNTOF(visible_spellings); i++) {
        change_attrs(vocab, find_special(vocab, visible_spellings[i]), TOKEN_TYPE_ATTRS, LLAMA_TOKEN_ATTR_USER_DEFINED);
    }
    /* In gpt-oss <|end|> closes one of a reply's several messages. In Gemma 4 </s> is an HTML tag. */
    if ((has_special(vocab, "<|call|>") || has_special(vocab, "<|calls|>")) &&
        (has_special(vocab, "<|return|>") || has_special(vocab, "<|flush|>"))) {
        change_attrs(vocab, find_special(vocab, "<|end|>"), type_and_end, LLAMA_TOKEN_ATTR_USER_DEFINED);
    }
    if (has_special(vocab, "<|tool_response>")) {
        change_attrs(vocab, find_special(vocab, "</s>"), type_and_end, LLAMA_TOKEN_ATTR_NORMAL);
    }
}

/* Standard GGUF has no place for strip rules; these are the models known to have them. */
static bool guess_strip_rules(struct llama_vocab *vocab, const struct gguf_context *gguf) {
    const char *name = "", *architecture = "";
    if (!vocab_key_string(gguf, "general.name", &name)) return false;
    if (!vocab_key_string(gguf, "general.architecture", &architecture)) return false;

    if (strcasestr(name, "phi-3") || strcasestr(name, "phi3")) {
        static const char *const exempt[] = {"<unk>", "<s>", "<|endoftext|>"};
        for (llama_token token = 0; token < vocab->tokens.size; token++) {
            if (token_has(&vocab->tokens, token, TOKEN_ADDED_ATTRS))
                change_attrs(vocab, token, 0, LLAMA_TOKEN_ATTR_RSTRIP);
        }
        for (size_t i = 0; i < GGML_COUNTOF(exempt); i++) {
            change_attrs(vocab, find_special(vocab, exempt[i]), LLAMA_TOKEN_ATTR_RSTRIP, 0);
        }
    }
    if ((vocab->flags & VOCAB_MASK_STRIPS_LEFT) || strcmp(architecture, "nomic-bert-moe") == 0 ||
        strcmp(architecture, "jina-bert-v3") == 0) {
        change_attrs(vocab, find_special(vocab, "<mask>"), 0, LLAMA_TOKEN_ATTR_LSTRIP);
    }
    if (strcasestr(name, "modern-bert")) change_attrs(vocab, find_special(vocab, "[MASK]"), 0, LLAMA_TOKEN_ATTR_LSTRIP);
    return true;
}

static bool read_attr_lists(struct llama_vocab *vocab, const struct gguf_context *gguf) {
    for (size_t list = 0; list < GGML_COUNTOF(attr_lists); list++) {
        struct key_array ids = {0};
        if (!vocab_key_numbers(gguf, attr_lists[list].key, &ids)) return false;
        for (size_t i = 0; i < ids.size; i++) {
            change_attrs(vocab, as_token(vocab, vocab_number_at(&ids, i)), 0, attr_lists[list].attr);
        }
    }
    return true;
}

static bool read_frame(const struct llama_vocab *vocab, const struct gguf_context *gguf, const char *key,
                       struct frame *frame) {
    struct key_array ids = {0};
    if (!vocab_key_numbers(gguf, key, &ids)) return false;
    if (ids.size > MAX_FRAME_TOKENS) {
        return ggml_set_error(GGML_ERROR_LIMIT, "%s has %zu tokens; the limit is %d", key, ids.size, MAX_FRAME_TOKENS);
    }
    if (ids.gguf) frame->size = ids.size;
    for (size_t i = 0; i < ids.size; i++) frame->tokens[i] = as_token(vocab, vocab_number_at(&ids, i));
    return true;
}

static bool assign_frames(struct llama_vocab *vocab, const struct gguf_context *gguf) {
    const bool is_bert = vocab->model->type == LLAMA_VOCAB_TYPE_WPM;
    vocab->before_text = (struct frame){{vocab->roles[ROLE_BOS]}, is_bert || (vocab->flags & VOCAB_ADD_BOS)};
    vocab->after_text =
        (struct frame){{vocab->roles[is_bert ? ROLE_SEP : ROLE_EOS]}, is_bert || (vocab->flags & VOCAB_ADD_EOS)};
    return read_frame(vocab, gguf, OWN_KEY("before_text_ids"), &vocab->before_text) &&
           read_frame(vocab, gguf, OWN_KEY("after_text_ids"), &vocab->after_text);
}

bool roles_assign(struct llama_vocab *vocab, const struct gguf_context *gguf) {
    const bool described = vocab->flags & VOCAB_DESCRIBED;
    for (size_t role = 0; role < N_ROLES; role++) vocab->roles[role] = LLAMA_TOKEN_NULL;
    for (const struct default_id *id = vocab->model->default_ids; !described && id->role != N_ROLES; id++) {
        vocab->roles[id->role] = as_token(vocab, id->token);
    }
    if (vocab->flags & VOCAB_NO_DEFAULT_BOS) vocab->roles[ROLE_BOS] = LLAMA_TOKEN_NULL;
    for (enum token_role role = 0; role < N_ROLES; role++) {
        if (!assign_role(vocab, gguf, role)) return false;
    }
    mark_by_spelling(vocab);
    return (described ? read_attr_lists(vocab, gguf) : guess_strip_rules(vocab, gguf)) && assign_frames(vocab, gguf);
}
