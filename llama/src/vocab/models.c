/* The values of tokenizer.ggml.model, and the steps that each stands for in a file that lists none. */
#include "vocab/state.h"

#define STEPS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool add_step_if(struct llama_vocab *vocab, bool wanted, const char *spelling) {
    return !wanted || pipeline_add(&vocab->pipeline, spelling);
}

static bool sentencepiece_steps(struct llama_vocab *vocab) {
    const bool is_unigram = vocab->model->type == LLAMA_VOCAB_TYPE_UGM;
    return add_step_if(vocab, is_unigram, "charsmap") &&
           add_step_if(vocab, is_unigram && (vocab->flags & VOCAB_SQUEEZE_SPACES), "squeeze_spaces") &&
           add_step_if(vocab, vocab->flags & VOCAB_SPACE_PREFIX, "prepend  ") &&
           pipeline_add_all(&vocab->pipeline, STEPS("mark_spaces", "split_between_words"));
}

static bool byte_level_steps(struct llama_vocab *vocab) {
    vocab->flags &= ~VOCAB_SPACE_PREFIX; /* some files carry the key, but no reader adds the space */
    return pipeline_add(&vocab->pipeline, "byte_alphabet");
}

static bool gemma4_steps(struct llama_vocab *vocab) {
    vocab->flags |= VOCAB_ADD_BOS; /* whatever the file says */
    return pipeline_add(&vocab->pipeline, "isolate \\n+") && sentencepiece_steps(vocab);
}

/* The file does not say whether the model is cased or keeps accents, but only such a model has tokens with them. */
static bool bert_steps(struct llama_vocab *vocab) {
    const struct token_table *tokens = &vocab->tokens;
    const bool is_cased = token_has(tokens, token_find_string(tokens, SPACE_MARK "A"), LLAMA_TOKEN_ATTR_NORMAL);
    const bool keeps_accents = is_cased || token_has(tokens, token_find_string(tokens, "é"), LLAMA_TOKEN_ATTR_NORMAL);
    return pipeline_add_all(&vocab->pipeline, STEPS("drop_controls", "space_ideographs")) &&
           (keeps_accents || pipeline_add_all(&vocab->pipeline, STEPS("nfd", "drop_accents"))) &&
           add_step_if(vocab, !is_cased, "lowercase") && pipeline_add(&vocab->pipeline, "bert_words");
}

static const struct default_id no_ids[] = {{N_ROLES, 0}};
static const struct default_id llama_ids[] = {{ROLE_UNKNOWN, 0}, {ROLE_BOS, 1}, {ROLE_EOS, 2}, {N_ROLES, 0}};
static const struct default_id gpt2_ids[] = {{ROLE_BOS, 11}, {ROLE_EOS, 11}, {N_ROLES, 0}};
static const struct default_id t5_ids[] = {{ROLE_PAD, 0}, {ROLE_EOS, 1}, {ROLE_UNKNOWN, 2}, {N_ROLES, 0}};
static const struct default_id bert_ids[] = {{ROLE_PAD, 0},   {ROLE_UNKNOWN, 100}, {ROLE_BOS, 101},
                                             {ROLE_SEP, 102}, {ROLE_MASK, 103},    {N_ROLES, 0}};

static const struct vocab_model models[] = {
    {"llama", LLAMA_VOCAB_TYPE_SPM, SPELLING_SPACE_MARKS, VOCAB_ADD_BOS | VOCAB_SPACE_PREFIX, llama_ids,
     sentencepiece_steps, bpe_prepare, bpe_encode, false},
    {"gpt2", LLAMA_VOCAB_TYPE_BPE, SPELLING_BYTE_ALPHABET, 0, gpt2_ids, byte_level_steps, bpe_prepare, bpe_encode,
     true},
    {"gemma4", LLAMA_VOCAB_TYPE_BPE, SPELLING_SPACE_MARKS, VOCAB_WHOLE_NEWLINES, no_ids, gemma4_steps, bpe_prepare,
     bpe_encode, false},
    {"bert", LLAMA_VOCAB_TYPE_WPM, SPELLING_SPACE_MARKS,
     VOCAB_ADD_BOS | VOCAB_ADD_SEP | VOCAB_SPACE_PREFIX | VOCAB_CLEAN_UP_SPACES, bert_ids, bert_steps,
     wordpiece_prepare, wordpiece_encode, false},
    {"t5", LLAMA_VOCAB_TYPE_UGM, SPELLING_SPACE_MARKS, VOCAB_ADD_EOS, t5_ids, sentencepiece_steps, unigram_prepare,
     unigram_encode, false},
    {"rwkv", LLAMA_VOCAB_TYPE_RWKV, SPELLING_ESCAPES, 0, no_ids, NULL, rwkv_prepare, rwkv_encode, false},
    {.name = "none", .type = LLAMA_VOCAB_TYPE_NONE, .default_ids = no_ids},
    {.name = "no_vocab", .type = LLAMA_VOCAB_TYPE_NONE, .default_ids = no_ids},
};

const struct vocab_model *vocab_model_find(const char *name) {
    for (size_t i = 0; i < GGML_COUNTOF(models); i++) {
        if (strcmp(models[i].name, name) == 0) return &models[i];
    }
    ggml_set_error(GGML_ERROR_UNSUPPORTED, "unknown tokenizer model '%s'", name);
    return NULL;
}
