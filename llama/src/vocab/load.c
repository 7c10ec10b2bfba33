/* Builds a vocabulary from a file's keys. */
#include <stdlib.h>

#include "vocab/keys.h"
#include "vocab/state.h"

enum { OWN_KEYS_VERSION = 1 };

static const struct {
    const char *key;
    enum vocab_flag flag;
} flag_keys[] = {
    {GGUF_KEY("add_bos_token"), VOCAB_ADD_BOS},
    {GGUF_KEY("add_eos_token"), VOCAB_ADD_EOS},
    {GGUF_KEY("add_sep_token"), VOCAB_ADD_SEP},
    {GGUF_KEY("add_space_prefix"), VOCAB_SPACE_PREFIX},
    {GGUF_KEY("remove_extra_whitespaces"), VOCAB_SQUEEZE_SPACES},
    {OWN_KEY("clean_up_spaces"), VOCAB_CLEAN_UP_SPACES},
    {OWN_KEY("whole_words"), VOCAB_WHOLE_WORDS},
    {OWN_KEY("separate_unknowns"), VOCAB_SEPARATE_UNKNOWNS},
};

static bool read_flags(struct llama_vocab *vocab, const struct gguf_context *gguf) {
    for (size_t i = 0; i < GGML_COUNTOF(flag_keys); i++) {
        const unsigned flag = flag_keys[i].flag;
        bool is_set = vocab->flags & flag;
        if (!vocab_key_bool(gguf, flag_keys[i].key, &is_set)) return false;
        vocab->flags = is_set ? vocab->flags | flag : vocab->flags & ~flag;
    }
    return true;
}

static bool read_model(struct llama_vocab *vocab, const struct gguf_context *gguf) {
    const char *name = NULL;
    double version = 0;
    if (!vocab_key_string(gguf, GGUF_KEY("model"), &name) || !vocab_key_number(gguf, OWN_KEY("version"), &version)) {
        return false;
    }
    if (!name) return ggml_set_error(GGML_ERROR_INVALID, "%s is missing", GGUF_KEY("model"));
    if (version > OWN_KEYS_VERSION) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "%s is %g, but this release reads up to %d", OWN_KEY("version"),
                              version, OWN_KEYS_VERSION);
    }
    vocab->model = vocab_model_find(name);
    if (vocab->model) vocab->flags = vocab->model->flags | (version > 0 ? VOCAB_DESCRIBED : 0);
    return vocab->model != NULL;
}

static bool read_blank_tokens(struct llama_vocab *vocab, const struct gguf_context *gguf) {
    const char *architecture = "<architecture>";
    if (!vocab_key_string(gguf, "general.architecture", &architecture)) return false;
    char *key = ggml_heap_printf("%s.vocab_size", architecture);
    double size = 0;
    const bool ok = key && vocab_key_number(gguf, key, &size) &&
                    (token_table_init_blank(&vocab->tokens, size) || ggml_prefix_error("%s", key));
    free(key);
    return ok;
}

static bool add_listed_steps(struct llama_vocab *vocab, const struct gguf_context *gguf) {
    struct key_array steps = {0};
    if (!read_flags(vocab, gguf) || !vocab_key_strings(gguf, OWN_KEY("steps"), &steps)) return false;
    for (size_t i = 0; i < steps.size; i++) {
        if (!pipeline_add(&vocab->pipeline, vocab_string_at(&steps, i).data)) return false;
    }
    return true;
}

static bool add_customary_steps(struct llama_vocab *vocab, const struct gguf_context *gguf) {
    const struct vocab_model *model = vocab->model;
    const char *pre_tokenizer = "";
    if (!vocab_key_string(gguf, GGUF_KEY("pre"), &pre_tokenizer)) return false;
    if (model->has_pre_tokenizer && !pre_tokenizer_apply(vocab, *pre_tokenizer ? pre_tokenizer : "default")) {
        return false;
    }
    return read_flags(vocab, gguf) && (!model->add_steps || model->add_steps(vocab));
}

static bool build_pipeline(struct llama_vocab *vocab, const struct gguf_context *gguf) {
    struct pipeline *pipeline = &vocab->pipeline;
    pipeline->steps[pipeline->size++].apply = step_added_tokens;
    if (!charsmap_read(&vocab->charsmap, gguf)) return false;
    if (!(vocab->flags & VOCAB_DESCRIBED ? add_listed_steps : add_customary_steps)(vocab, gguf)) return false;
    pipeline_end_with(pipeline, step_encode_word);
    return true;
}

static bool load(struct llama_vocab *vocab, const struct gguf_context *gguf) {
    if (!read_model(vocab, gguf)) return false;
    if (vocab->model->type == LLAMA_VOCAB_TYPE_NONE) {
        return read_blank_tokens(vocab, gguf) && roles_assign(vocab, gguf) && pieces_build(vocab);
    }
    if (!token_table_read(&vocab->tokens, gguf) || !build_pipeline(vocab, gguf) || !roles_assign(vocab, gguf)) {
        return false;
    }
    if (pipeline_has(&vocab->pipeline, step_split_between_words)) split_find_word_borders(vocab);
    return pieces_build(vocab) && added_tokens_index(vocab) && vocab->model->prepare(vocab, gguf);
}

struct llama_vocab *vocab_load(const struct gguf_context *gguf) {
    struct llama_vocab *vocab = ggml_heap_alloc(1, sizeof *vocab);
    if (vocab && load(vocab, gguf)) return vocab;
    vocab_free(vocab);
    return NULL;
}

void vocab_free(struct llama_vocab *vocab) {
    if (!vocab) return;
    token_table_free(&vocab->tokens);
    pipeline_free(&vocab->pipeline);
    free(vocab->added.edges);
    free(vocab->normalized_added.edges);
    free(vocab->charsmap.units);
    free(vocab->merges);
    free(vocab->last_merge);
    free(vocab->words.edges);
    free(vocab->word_scores);
    free(vocab->pieces.data);
    free(vocab->piece_offsets);
    piece_tries_free(vocab->piece_tries);
    free(vocab);
}
