/* Picks the reader for a checkpoint's tokenizer, and writes the draft as GGUF keys. */
#include "convert/tokenizer.h"

#include <stdlib.h>
#include <string.h>

#include "convert/tokenizer_draft.h"

#define GGUF_KEY(name) "tokenizer.ggml." name
#define OWN_KEY(name) "tokenizer.cria." name

enum { OWN_KEYS_VERSION = 1 };

static const struct {
    const char *file_name;
    bool is_text;
    bool (*read)(struct tokenizer_draft *draft, const struct text *file);
} sources[] = {
    {"tokenizer.json", true, draft_from_json},
    {"tokenizer.model", false, draft_from_sentencepiece},
    {"spiece.model", false, draft_from_sentencepiece},
    {"sentencepiece.bpe.model", false, draft_from_sentencepiece},
    {"vocab.txt", true, draft_from_word_list},
    {"qwen.tiktoken", true, draft_from_tiktoken},
    {"rwkv_vocab_v20230424.txt", true, draft_from_rwkv_list},
};

static bool read_tokenizer(struct tokenizer_draft *draft) {
    for (size_t i = 0; i < GGML_COUNTOF(sources); i++) {
        struct text file = {0};
        bool ok = draft_read_file(draft, sources[i].file_name, sources[i].is_text, &file);
        if (ok && !file.data) continue;
        if (ok) {
            ok = (sources[i].read(draft, &file) &&
                  (draft->n_tokens || ggml_set_error(GGML_ERROR_INVALID, "no tokens"))) ||
                 ggml_prefix_error("%s/%s", draft->folder, sources[i].file_name);
        }
        text_free(&file);
        return ok;
    }
    return ggml_set_error(GGML_ERROR_INVALID, "%s has no tokenizer.json, tokenizer.model or vocab.txt", draft->folder);
}

/* Some checkpoints add tokens that their text model has no rows for, such as Gemma 3's image token. */
static bool fit_to_rows(struct tokenizer_draft *draft, size_t n_rows) {
    if (n_rows > draft->n_tokens) return draft_set_token(draft, (json_int_t)n_rows - 1, "", 0, LLAMA_TOKEN_TYPE_UNUSED);
    for (; n_rows && draft->n_tokens > n_rows; draft->n_tokens--) {
        struct draft_token *last = &draft->tokens[draft->n_tokens - 1];
        if (last->text.size && !last->is_added) {
            return ggml_set_error(GGML_ERROR_INVALID, "%s: the tokenizer has %zu tokens, but the model embeds only %zu",
                                  draft->folder, draft->n_tokens, n_rows);
        }
        if (last->is_added)
            ggml_log_line(GGML_LOG_LEVEL_WARN, "left out the token %s, which has no embedding", last->text.data);
        text_free(&last->text);
    }
    return true;
}

static bool append_stored_form(const struct tokenizer_draft *draft, const struct draft_token *token, struct text *out) {
    const struct text *text = &token->text, *prefix = &draft->subword_prefix;
    if (draft->family == FAMILY_WORDPIECE && token->type == LLAMA_TOKEN_TYPE_NORMAL) {
        const bool continues_word = text->size > prefix->size && memcmp(text->data, prefix->data, prefix->size) == 0;
        return continues_word ? text_append(out, text->data + prefix->size, text->size - prefix->size)
                              : text_printf(out, SPACE_MARK "%s", text->data);
    }
    const bool unmarks = token->type == LLAMA_TOKEN_TYPE_USER_DEFINED && draft->family != FAMILY_BYTE_LEVEL;
    const char *rest = text->data;
    for (const char *mark; unmarks && (mark = strstr(rest, SPACE_MARK)); rest = mark + strlen(SPACE_MARK)) {
        if (!text_append(out, rest, mark - rest) || !text_append_string(out, " ")) return false;
    }
    return text_append(out, rest, text->data + text->size - rest);
}

/* Respells each token as GGUF stores it. Texts must be unique, so a gap or a repeat becomes an unused token. */
static bool respell_tokens(struct tokenizer_draft *draft) {
    json_t *seen = json_object();
    bool ok = true;
    for (size_t id = 0; ok && id < draft->n_tokens; id++) {
        struct draft_token *token = &draft->tokens[id];
        struct text stored = {0};
        ok = !token->text.size || append_stored_form(draft, token, &stored);
        if (ok && (!stored.size || json_object_getn(seen, stored.data, stored.size))) {
            if (stored.size)
                ggml_log_line(GGML_LOG_LEVEL_WARN, "token %zu repeats '%s' and is left unused", id, stored.data);
            token->type = LLAMA_TOKEN_TYPE_UNUSED;
            text_truncate(&stored, 0);
            ok = text_printf(&stored, "[PAD%zu]", id);
        }
        ok = ok && (json_object_setn_nocheck(seen, stored.data, stored.size, json_null()) == 0 ||
                    ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory"));
        text_free(&token->text);
        token->text = stored;
    }
    json_decref(seen);
    return ok;
}

static void write_attr_lists(const struct tokenizer_draft *draft, int32_t *ids, struct gguf_context *out) {
    static const struct {
        const char *key;
        unsigned attr;
    } lists[] = {
        {OWN_KEY("lstrip_ids"), LLAMA_TOKEN_ATTR_LSTRIP},
        {OWN_KEY("rstrip_ids"), LLAMA_TOKEN_ATTR_RSTRIP},
        {OWN_KEY("single_word_ids"), LLAMA_TOKEN_ATTR_SINGLE_WORD},
        {OWN_KEY("normalized_ids"), LLAMA_TOKEN_ATTR_NORMALIZED},
        {OWN_KEY("end_ids"), DRAFT_ENDS_GENERATION},
    };
    for (size_t list = 0; list < GGML_COUNTOF(lists); list++) {
        size_t count = 0;
        for (size_t id = 0; id < draft->n_tokens; id++) {
            if (draft->tokens[id].attrs & lists[list].attr) ids[count++] = (int32_t)id;
        }
        if (count) gguf_set_arr_data(out, lists[list].key, GGUF_TYPE_INT32, ids, count);
    }
}

static bool write_tokens(const struct tokenizer_draft *draft, struct gguf_context *out) {
    const size_t count = draft->n_tokens;
    const char **texts = ggml_heap_alloc(count, sizeof *texts);
    size_t *sizes = ggml_heap_alloc(count, sizeof *sizes);
    int32_t *numbers = ggml_heap_alloc(count, sizeof *numbers);
    const bool ok = texts && sizes && numbers;
    for (size_t id = 0; ok && id < count; id++) {
        texts[id] = draft->tokens[id].text.data;
        sizes[id] = draft->tokens[id].text.size;
        numbers[id] = draft->tokens[id].type;
    }
    if (ok) {
        gguf_set_arr_str_sized(out, GGUF_KEY("tokens"), texts, sizes, count);
        gguf_set_arr_data(out, GGUF_KEY("token_type"), GGUF_TYPE_INT32, numbers, count);
        write_attr_lists(draft, numbers, out);
    }
    free(texts);
    free(sizes);
    free(numbers);
    return ok;
}

static bool write_scores(const struct tokenizer_draft *draft, struct gguf_context *out) {
    if (draft->family != FAMILY_SENTENCEPIECE_BPE && draft->family != FAMILY_UNIGRAM) return true;
    const size_t count = draft->n_tokens;
    float *rounded = ggml_heap_alloc(count, sizeof *rounded);
    double *exact = ggml_heap_alloc(count, sizeof *exact);
    const bool ok = rounded && exact;
    bool loses_bits = false;
    for (size_t id = 0; ok && id < count; id++) {
        exact[id] = draft->tokens[id].score;
        rounded[id] = (float)exact[id];
        loses_bits |= rounded[id] != exact[id];
    }
    if (ok) gguf_set_arr_data(out, GGUF_KEY("scores"), GGUF_TYPE_FLOAT32, rounded, count);
    if (loses_bits) gguf_set_arr_data(out, OWN_KEY("scores"), GGUF_TYPE_FLOAT64, exact, count);
    free(rounded);
    free(exact);
    return ok;
}

/* The strings of a JSON array and then NULL, in an array that the caller frees. */
static const char **list_strings(const json_t *array) {
    const char **strings = ggml_heap_alloc(json_array_size(array) + 1, sizeof *strings);
    for (size_t i = 0; strings && i < json_array_size(array); i++)
        strings[i] = json_string_value(json_array_get(array, i));
    return strings;
}

static bool write_merges(const struct tokenizer_draft *draft, struct gguf_context *out) {
    if (!draft->merges) return true;
    const char **merges = list_strings(draft->merges);
    const bool ok = merges != NULL;
    if (ok) gguf_set_arr_str(out, GGUF_KEY("merges"), merges, json_array_size(draft->merges));
    free(merges);
    return ok;
}

/* Other runtimes know pre-tokenizers only by name. This reduces `steps` to those that cut the text, and names them. */
static const char *name_pre_tokenizer(const struct tokenizer_draft *draft, const char **steps) {
    size_t n_cuts = 0;
    for (const char **step = steps + draft->first_split_step; *step; step++) {
        if (strcmp(*step, "byte_alphabet") != 0 && strcmp(*step, "ensure_prefix  ") != 0) steps[n_cuts++] = *step;
    }
    steps[n_cuts] = NULL;
    const char *name = llama_pre_tokenizer_name(steps, draft->whole_words);
    if (!name || *name) return name;
    ggml_log_line(GGML_LOG_LEVEL_WARN,
                  "GGUF has no name for this pre-tokenizer, so other runtimes will split text differently");
    return "default";
}

static bool write_steps(const struct tokenizer_draft *draft, struct gguf_context *out) {
    const char **steps = list_strings(draft->steps);
    if (!steps) return false;
    gguf_set_arr_str(out, OWN_KEY("steps"), steps, json_array_size(draft->steps));
    /* Asking for a name compiles the steps, so a bad pattern fails now rather than when the model is loaded. */
    const char *name = llama_pre_tokenizer_name(steps, false);
    if (name) name = draft->family == FAMILY_BYTE_LEVEL ? name_pre_tokenizer(draft, steps) : "default";
    if (name) gguf_set_val_str(out, GGUF_KEY("pre"), name);
    free(steps);
    return name || ggml_prefix_error("%s", draft->folder);
}

/* The standard key says whether one token of a fixed role is added. Ours is for every other frame. */
static void write_frame(const struct draft_frame *frame, llama_token customary, bool always_added, const char *own_key,
                        struct gguf_context *out) {
    const bool is_standard = frame->size ? frame->size == 1 && frame->ids[0] == customary : !always_added;
    if (!is_standard) gguf_set_arr_data(out, own_key, GGUF_TYPE_INT32, frame->ids, frame->size);
}

static void write_roles(const struct tokenizer_draft *draft, struct gguf_context *out) {
    static const char *const keys[N_DRAFT_ROLES] = {
        [DRAFT_BOS] = GGUF_KEY("bos_token_id"),         [DRAFT_EOS] = GGUF_KEY("eos_token_id"),
        [DRAFT_UNKNOWN] = GGUF_KEY("unknown_token_id"), [DRAFT_SEP] = GGUF_KEY("seperator_token_id"),
        [DRAFT_PAD] = GGUF_KEY("padding_token_id"),     [DRAFT_MASK] = GGUF_KEY("mask_token_id"),
    };
    const llama_token *roles = draft->roles;
    for (size_t role = 0; role < N_DRAFT_ROLES; role++) {
        if (roles[role] != LLAMA_TOKEN_NULL) gguf_set_val_u32(out, keys[role], roles[role]);
    }
    const struct draft_frame *before = &draft->before_text, *after = &draft->after_text;
    const bool is_bert = draft->family == FAMILY_WORDPIECE;
    gguf_set_val_bool(out, GGUF_KEY("add_bos_token"), before->size && before->ids[0] == roles[DRAFT_BOS]);
    gguf_set_val_bool(out, GGUF_KEY("add_eos_token"), after->size && after->ids[0] == roles[DRAFT_EOS]);
    gguf_set_val_bool(out, GGUF_KEY("add_sep_token"), before->size && after->size);
    write_frame(before, roles[DRAFT_BOS], is_bert, OWN_KEY("before_text_ids"), out);
    write_frame(after, roles[is_bert ? DRAFT_SEP : DRAFT_EOS], is_bert, OWN_KEY("after_text_ids"), out);
}

static void write_settings(const struct tokenizer_draft *draft, struct gguf_context *out) {
    static const char *const model_names[] = {[FAMILY_BYTE_LEVEL] = "gpt2",
                                              [FAMILY_SENTENCEPIECE_BPE] = "llama",
                                              [FAMILY_WORDPIECE] = "bert",
                                              [FAMILY_UNIGRAM] = "t5",
                                              [FAMILY_RWKV] = "rwkv"};
    gguf_set_val_str(out, GGUF_KEY("model"), model_names[draft->family]);
    gguf_set_val_u32(out, OWN_KEY("version"), OWN_KEYS_VERSION);
    gguf_set_val_bool(out, OWN_KEY("clean_up_spaces"), draft->cleans_up_spaces);
    if (draft->whole_words) gguf_set_val_bool(out, OWN_KEY("whole_words"), true);
    if (draft->family == FAMILY_WORDPIECE) {
        gguf_set_val_u32(out, OWN_KEY("max_word_chars"), GGML_MIN(draft->max_word_chars, UINT32_MAX));
    } else {
        gguf_set_val_bool(out, GGUF_KEY("add_space_prefix"), draft->adds_space_prefix);
    }
    if (draft->family == FAMILY_SENTENCEPIECE_BPE && draft->separate_unknowns) {
        gguf_set_val_bool(out, OWN_KEY("separate_unknowns"), true);
    }
    if (draft->family == FAMILY_UNIGRAM)
        gguf_set_val_bool(out, GGUF_KEY("remove_extra_whitespaces"), draft->squeezes_spaces);
    if (draft->charsmap.size) {
        gguf_set_arr_data(out, GGUF_KEY("precompiled_charsmap"), GGUF_TYPE_UINT8, draft->charsmap.data,
                          draft->charsmap.size);
    }
}

static bool write_draft(struct tokenizer_draft *draft, struct gguf_context *out) {
    write_settings(draft, out);
    write_roles(draft, out);
    return write_steps(draft, out) && respell_tokens(draft) && write_tokens(draft, out) && write_scores(draft, out) &&
           write_merges(draft, out) && draft_write_chat_templates(draft, out) && gguf_check(out);
}

bool convert_tokenizer(const char *folder, size_t n_embedding_rows, struct gguf_context *out) {
    struct tokenizer_draft draft = {.folder = folder, .steps = json_array()};
    for (size_t role = 0; role < N_DRAFT_ROLES; role++) draft.roles[role] = LLAMA_TOKEN_NULL;
    const bool ok = draft_read_config(&draft) && read_tokenizer(&draft) && draft_apply_config(&draft) &&
                    fit_to_rows(&draft, n_embedding_rows) && write_draft(&draft, out);

    for (size_t id = 0; id < draft.n_tokens; id++) text_free(&draft.tokens[id].text);
    free(draft.tokens);
    json_decref(draft.config);
    json_decref(draft.model_config);
    json_decref(draft.merges);
    json_decref(draft.steps);
    text_free(&draft.charsmap);
    text_free(&draft.subword_prefix);
    return ok;
}

bool convert_vocabulary(const char *folder, const char *path) {
    struct gguf_context *out = gguf_init_empty();
    gguf_set_val_str(out, "general.architecture", "llama"); /* other runtimes open no file without a known one */
    const bool ok = out && convert_tokenizer(folder, 0, out) && gguf_write_to_file(out, path, false);
    gguf_free(out);
    return ok;
}
