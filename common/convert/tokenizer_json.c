/* Reads tokenizer.json, and BERT's older vocab.txt. */
#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "convert/json_file.h"
#include "convert/tokenizer_draft.h"

enum { BERT_MAX_WORD_CHARS = 100 };

static json_int_t id_of(const json_t *value) { return json_whole_or(value, -1); }

static bool read_token_map(struct tokenizer_draft *draft, json_t *vocab) {
    const char *text;
    json_t *id;
    json_object_foreach(vocab, text, id) {
        if (!draft_set_token(draft, id_of(id), text, strlen(text), LLAMA_TOKEN_TYPE_NORMAL)) return false;
    }
    return true;
}

/* A merge is "left right" in older files and ["left", "right"] in newer ones. */
static bool read_merges(struct tokenizer_draft *draft, const json_t *merges) {
    draft->merges = json_array();
    for (size_t rank = 0; rank < json_array_size(merges); rank++) {
        json_t *merge = json_array_get(merges, rank);
        const char *left = json_string_value(json_array_get(merge, 0));
        const char *right = json_string_value(json_array_get(merge, 1));
        const bool is_pair = left && right && *left && !strchr(left + 1, ' ');
        if (!is_pair && !(json_string_length(merge) && strchr(json_string_value(merge) + 1, ' '))) {
            return ggml_set_error(GGML_ERROR_INVALID, "merge %zu is not a pair of tokens without spaces", rank);
        }
        if (!draft_json_append(draft->merges, is_pair ? json_sprintf("%s %s", left, right) : json_incref(merge))) {
            return false;
        }
    }
    return true;
}

static bool read_bpe(struct tokenizer_draft *draft, const json_t *model) {
    if (*draft_json_string(model, "continuing_subword_prefix") || *draft_json_string(model, "end_of_word_suffix")) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "BPE with a subword prefix or a word suffix is not supported");
    }
    draft->family = FAMILY_SENTENCEPIECE_BPE; /* until a ByteLevel pre-tokenizer says otherwise */
    draft->whole_words = draft_json_bool(model, "ignore_merges", false);
    draft->separate_unknowns = !draft_json_bool(model, "fuse_unk", false);
    return read_token_map(draft, json_object_get(model, "vocab")) &&
           read_merges(draft, json_object_get(model, "merges"));
}

static bool read_wordpiece(struct tokenizer_draft *draft, const json_t *model) {
    const json_int_t max_word_chars = id_of(json_object_get(model, "max_input_chars_per_word"));
    draft->family = FAMILY_WORDPIECE;
    draft->max_word_chars = max_word_chars < 0 ? BERT_MAX_WORD_CHARS : max_word_chars;
    if (!text_append_string(&draft->subword_prefix, draft_json_string(model, "continuing_subword_prefix")))
        return false;
    if (!draft->subword_prefix.size) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "WordPiece without a subword prefix is not supported");
    }
    return read_token_map(draft, json_object_get(model, "vocab"));
}

/* `tokenizers` reads a number by dividing its digits by a power of ten, which may miss by a bit. That bit decides
 * between cuts that are otherwise equally good, such as x|xx and xx|x. */
static double as_tokenizers_reads(double score) {
    char spelling[sizeof "1.2345678901234567e+308"], *next = spelling;
    for (int n_decimals = DBL_DIG - 1; n_decimals < DBL_DECIMAL_DIG; n_decimals++) {
        snprintf(spelling, sizeof spelling, "%.*e", n_decimals, fabs(score));
        if (strtod(spelling, NULL) != fabs(score)) continue;
        uint64_t digits = 0;
        for (; *next != 'e'; next++) digits = isdigit((uint8_t)*next) ? digits * 10 + (*next - '0') : digits;
        long scale = n_decimals - strtol(next + 1, NULL, 10);
        for (; scale > 0 && digits % 10 == 0; scale--) digits /= 10;
        return copysign((double)digits / pow(10, (double)scale), score);
    }
    return score;
}

static bool read_unigram(struct tokenizer_draft *draft, const json_t *model) {
    const json_t *vocab = json_object_get(model, "vocab");
    draft->family = FAMILY_UNIGRAM;
    for (size_t id = 0; id < json_array_size(vocab); id++) {
        const json_t *text = json_array_get(json_array_get(vocab, id), 0);
        const json_t *score = json_array_get(json_array_get(vocab, id), 1);
        if (!json_is_string(text) || !json_is_number(score)) {
            return ggml_set_error(GGML_ERROR_INVALID, "token %zu is not a text with a score", id);
        }
        struct draft_token *token = draft_set_token(draft, (json_int_t)id, json_string_value(text),
                                                    json_string_length(text), LLAMA_TOKEN_TYPE_NORMAL);
        if (!token) return false;
        token->score = as_tokenizers_reads(json_number_value(score));
    }
    const json_int_t unknown = id_of(json_object_get(model, "unk_id"));
    if (unknown >= 0 && (size_t)unknown < draft->n_tokens) draft->roles[DRAFT_UNKNOWN] = (llama_token)unknown;
    return true;
}

/* Older files do not name the type of their model. */
static const char *model_type(const json_t *model) {
    if (json_object_get(model, "type")) return draft_json_string(model, "type");
    if (json_object_get(model, "merges")) return "BPE";
    return json_is_array(json_object_get(model, "vocab")) ? "Unigram" : "WordPiece";
}

static bool read_model(struct tokenizer_draft *draft, const json_t *model) {
    static const struct {
        const char *type;
        bool (*read)(struct tokenizer_draft *draft, const json_t *model);
    } readers[] = {{"BPE", read_bpe}, {"WordPiece", read_wordpiece}, {"Unigram", read_unigram}};
    if (!json_object_get(model, "vocab")) return ggml_set_error(GGML_ERROR_INVALID, "model.vocab is missing");
    for (size_t i = 0; i < GGML_COUNTOF(readers); i++) {
        if (strcmp(model_type(model), readers[i].type) == 0) return readers[i].read(draft, model);
    }
    return ggml_set_error(GGML_ERROR_UNSUPPORTED, "the model type '%s' is not supported", model_type(model));
}

/* A reader that ignores the merges goes by score, so a token scores by the rank of its first merge. */
static bool score_by_merges(struct tokenizer_draft *draft, const json_t *vocab) {
    struct text joined = {0};
    bool ok = true;
    for (size_t id = 0; id < draft->n_tokens; id++) draft->tokens[id].score = -(float)json_array_size(draft->merges);
    for (size_t rank = json_array_size(draft->merges); ok && rank--;) {
        const char *merge = json_string_value(json_array_get(draft->merges, rank)), *space = strchr(merge + 1, ' ');
        text_truncate(&joined, 0);
        ok = text_append(&joined, merge, space - merge) && text_append_string(&joined, space + 1);
        const json_int_t id = id_of(json_object_get(vocab, text_string(&joined)));
        if (id >= 0) draft->tokens[id].score = -(float)rank;
    }
    text_free(&joined);
    return ok;
}

static bool assign_types(struct tokenizer_draft *draft, const json_t *model) {
    llama_token *unknown = &draft->roles[DRAFT_UNKNOWN];
    if (*unknown == LLAMA_TOKEN_NULL) *unknown = draft_find_token(draft, draft_json_string(model, "unk_token"));
    if (draft->family == FAMILY_BYTE_LEVEL || draft->family == FAMILY_WORDPIECE) return true;

    if (*unknown != LLAMA_TOKEN_NULL) draft->tokens[*unknown].type = LLAMA_TOKEN_TYPE_UNKNOWN;
    for (unsigned byte = 0; byte <= UINT8_MAX && draft_json_bool(model, "byte_fallback", false); byte++) {
        char spelling[sizeof "<0x00>"];
        snprintf(spelling, sizeof spelling, "<0x%02X>", byte);
        const llama_token token = draft_find_token(draft, spelling);
        if (token != LLAMA_TOKEN_NULL) draft->tokens[token].type = LLAMA_TOKEN_TYPE_BYTE;
    }
    return draft->family == FAMILY_UNIGRAM || score_by_merges(draft, json_object_get(model, "vocab"));
}

static bool read_template(struct tokenizer_draft *draft, const json_t *processor) {
    const json_t *items = json_object_get(processor, "single"),
                 *specials = json_object_get(processor, "special_tokens");
    struct draft_frame *frame = &draft->before_text;
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *special = json_object_get(json_array_get(items, i), "SpecialToken");
        if (!special) frame = &draft->after_text;
        const json_t *ids = json_object_get(json_object_get(specials, draft_json_string(special, "id")), "ids");
        for (size_t j = 0; j < json_array_size(ids); j++) {
            if (!draft_frame_push(frame, id_of(json_array_get(ids, j)))) return false;
        }
    }
    return true;
}

static bool read_post_processor(struct tokenizer_draft *draft, const json_t *processor) {
    const json_t *members = json_object_get(processor, "processors");
    for (size_t i = 0; i < json_array_size(members); i++) {
        if (!read_post_processor(draft, json_array_get(members, i))) return false;
    }
    if (!json_object_get(processor, "cls")) return read_template(draft, processor);
    return draft_frame_push(&draft->before_text, id_of(json_array_get(json_object_get(processor, "cls"), 1))) &&
           draft_frame_push(&draft->after_text, id_of(json_array_get(json_object_get(processor, "sep"), 1)));
}

static bool read_tokenizer(struct tokenizer_draft *draft, const json_t *root) {
    const json_t *model = json_object_get(root, "model"), *added = json_object_get(root, "added_tokens");
    draft->lists_added_tokens = true;
    draft->cleans_up_spaces = draft_json_bool(json_object_get(root, "decoder"), "cleanup", false);
    if (!read_model(draft, model) || !draft_add_normalizer(draft, json_object_get(root, "normalizer")) ||
        !draft_add_step(draft, "normalized_added_tokens") ||
        !draft_add_pre_tokenizer(draft, json_object_get(root, "pre_tokenizer")) || !assign_types(draft, model)) {
        return false;
    }
    if (draft->family == FAMILY_SENTENCEPIECE_BPE && !draft->whole_words &&
        !draft_add_step(draft, "split_between_words")) {
        return false;
    }
    for (size_t i = 0; i < json_array_size(added); i++) {
        const json_t *description = json_array_get(added, i);
        if (!draft_add_token(draft, id_of(json_object_get(description, "id")), description)) return false;
    }
    return read_post_processor(draft, json_object_get(root, "post_processor"));
}

bool draft_from_json(struct tokenizer_draft *draft, const struct text *file) {
    json_t *root = json_parse_object(file->data, file->size);
    const bool ok = root && read_tokenizer(draft, root);
    json_decref(root);
    return ok;
}

bool draft_from_word_list(struct tokenizer_draft *draft, const struct text *file) {
    draft->family = FAMILY_WORDPIECE;
    draft->max_word_chars = BERT_MAX_WORD_CHARS;
    draft->cleans_up_spaces = true;
    for (const char *line = file->data; line[strspn(line, "\n")];) {
        const size_t size = strcspn(line, "\n");
        if (!draft_set_token(draft, (json_int_t)draft->n_tokens, line, size, LLAMA_TOKEN_TYPE_NORMAL)) return false;
        line += size + (line[size] == '\n');
    }
    const json_t *config = draft->config;
    const bool lowercase = draft_json_bool(config, "do_lower_case", true);
    json_t *normalizer = json_pack("{ss sb sb sb}", "type", "BertNormalizer", "lowercase", lowercase, "strip_accents",
                                   draft_json_bool(config, "strip_accents", lowercase), "handle_chinese_chars",
                                   draft_json_bool(config, "tokenize_chinese_chars", true));
    if (!normalizer) return ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory");
    const bool ok = draft_add_normalizer(draft, normalizer) && draft_add_step(draft, "bert_words") &&
                    text_append_string(&draft->subword_prefix, "##");
    json_decref(normalizer);
    return ok;
}
