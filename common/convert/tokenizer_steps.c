/* Translates the normaliser and the pre-tokenizer of a tokenizer.json into the runtime's steps. */
#include <ctype.h>
#include <openssl/evp.h>
#include <string.h>

#include "convert/tokenizer_draft.h"

#define WORD_CHARS "\\p{Alphabetic}\\p{M}\\p{Nd}\\p{Pc}\\x{200C}\\x{200D}"

struct component {
    const char *type;
    const char *step; /* if that is all there is to it */
    bool (*translate)(struct tokenizer_draft *draft, const json_t *component);
};

/* Appends a regular expression on one line, or one that matches just the literal `source`. */
static bool append_pattern(struct text *out, const char *source, bool is_literal) {
    bool ok = text_append_string(out, "");
    for (bool escaped = false; ok && *source; source++) {
        if (is_literal && isascii(*source) && !isalnum(*source)) {
            ok = text_printf(out, "\\x%02X", *source);
        } else {
            ok = *source == '\n' ? text_append_string(out, escaped ? "n" : "\\n") : text_append(out, source, 1);
        }
        escaped = !escaped && *source == '\\';
    }
    return ok;
}

static bool read_pattern(const json_t *component, struct text *out) {
    const json_t *pattern = json_object_get(component, "pattern");
    const bool is_literal = json_object_get(pattern, "String") != NULL;
    return append_pattern(out, draft_json_string(pattern, is_literal ? "String" : "Regex"), is_literal);
}

static bool add_bert_normalizer(struct tokenizer_draft *draft, const json_t *component) {
    const bool lowercase = draft_json_bool(component, "lowercase", true);
    return (!draft_json_bool(component, "clean_text", true) ||
            (draft_add_step(draft, "drop_controls") && draft_add_step(draft, "plain_spaces"))) &&
           (!draft_json_bool(component, "handle_chinese_chars", true) || draft_add_step(draft, "space_ideographs")) &&
           (!draft_json_bool(component, "strip_accents", lowercase) ||
            (draft_add_step(draft, "nfd") && draft_add_step(draft, "drop_accents"))) &&
           (!lowercase || draft_add_step(draft, "lowercase"));
}

static bool add_precompiled(struct tokenizer_draft *draft, const json_t *component) {
    const char *base64 = draft_json_string(component, "precompiled_charsmap");
    const size_t size = strlen(base64);
    struct text *map = &draft->charsmap;
    if (!size) return true;
    if (map->size) return ggml_set_error(GGML_ERROR_UNSUPPORTED, "there is more than one");
    if (!GGML_RESERVE(map->data, map->capacity, size)) return false;
    const int n_decoded = EVP_DecodeBlock((unsigned char *)map->data, (const unsigned char *)base64, (int)size);
    if (n_decoded <= 0) return ggml_set_error(GGML_ERROR_INVALID, "precompiled_charsmap is not Base64");
    map->size = n_decoded - (base64[size - 1] == '=') - (base64[size - 2] == '=');
    return draft_add_step(draft, "charsmap_by_grapheme");
}

static bool add_replace(struct tokenizer_draft *draft, const json_t *component) {
    const char *content = draft_json_string(component, "content");
    struct text pattern = {0};
    bool ok = read_pattern(component, &pattern);
    if (ok && strcmp(pattern.data, "\\x20") == 0 && strcmp(content, SPACE_MARK) == 0) {
        ok = draft_add_step(draft, "mark_spaces");
    } else if (ok) {
        draft->squeezes_spaces |= strcmp(pattern.data, " {2,}") == 0;
        ok = draft_add_step(draft, "replace %s\n%s", pattern.data, content);
    }
    text_free(&pattern);
    return ok;
}

static bool add_prepend(struct tokenizer_draft *draft, const json_t *component) {
    const char *prefix = draft_json_string(component, "prepend");
    draft->adds_space_prefix |= strcmp(prefix, SPACE_MARK) == 0;
    return draft_add_step(draft, "prepend %s", prefix);
}

static bool add_strip(struct tokenizer_draft *draft, const json_t *component) {
    return (!draft_json_bool(component, "strip_left", true) || draft_add_step(draft, "replace \\A\\s+\n")) &&
           (!draft_json_bool(component, "strip_right", true) || draft_add_step(draft, "replace (?<!\\s)\\s+\\z\n"));
}

static const struct component normalizers[] = {
    {"NFC", "nfc", NULL},
    {"NFD", "nfd", NULL},
    {"NFKC", "nfkc", NULL},
    {"NFKD", "nfkd", NULL},
    {"Lowercase", "lowercase", NULL},
    {"StripAccents", "replace \\p{M}+\n", NULL},
    {"BertNormalizer", NULL, add_bert_normalizer},
    {"Precompiled", NULL, add_precompiled},
    {"Replace", NULL, add_replace},
    {"Prepend", NULL, add_prepend},
    {"Strip", NULL, add_strip},
    {NULL, NULL, NULL},
};

static bool add_cut(struct tokenizer_draft *draft, const char *pattern, const char *behavior, bool inverted) {
    static const struct {
        const char *behavior, *step, *inverted_step;
    } cuts[] = {
        {"Isolated", "isolate", "isolate"},
        {"Removed", "drop", "keep"},
        {"MergedWithPrevious", "join_previous", NULL},
        {"MergedWithNext", "join_next", NULL},
    };
    if (strcmp(behavior, "Contiguous") == 0) return draft_add_step(draft, "isolate (?:%s)++", pattern);
    for (size_t i = 0; i < GGML_COUNTOF(cuts); i++) {
        const char *step = inverted ? cuts[i].inverted_step : cuts[i].step;
        if (step && strcmp(behavior, cuts[i].behavior) == 0) return draft_add_step(draft, "%s %s", step, pattern);
    }
    return ggml_set_error(GGML_ERROR_UNSUPPORTED, "the %sbehavior '%s' is not supported", inverted ? "inverted " : "",
                          behavior);
}

static bool add_split(struct tokenizer_draft *draft, const json_t *component) {
    struct text pattern = {0};
    const bool ok =
        read_pattern(component, &pattern) && add_cut(draft, pattern.data, draft_json_string(component, "behavior"),
                                                     draft_json_bool(component, "invert", false));
    text_free(&pattern);
    return ok;
}

static bool add_delimiter(struct tokenizer_draft *draft, const json_t *component) {
    struct text pattern = {0};
    const bool ok = append_pattern(&pattern, draft_json_string(component, "delimiter"), true) &&
                    add_cut(draft, pattern.data, "Removed", false);
    text_free(&pattern);
    return ok;
}

static bool add_punctuation(struct tokenizer_draft *draft, const json_t *component) {
    const char *behavior = draft_json_string(component, "behavior");
    return add_cut(draft, "[\\p{P}$+<=>^`|~]", *behavior ? behavior : "Isolated", false);
}

static bool add_digits(struct tokenizer_draft *draft, const json_t *component) {
    return draft_add_step(draft, "isolate \\p{N}%s", draft_json_bool(component, "individual_digits", false) ? "" : "+");
}

static bool add_byte_level(struct tokenizer_draft *draft, const json_t *component) {
    if (draft->family != FAMILY_SENTENCEPIECE_BPE) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "it is supported once, and for BPE only");
    }
    draft->family = FAMILY_BYTE_LEVEL;
    draft->adds_space_prefix = draft_json_bool(component, "add_prefix_space", true);
    return (!draft->adds_space_prefix || draft_add_step(draft, "ensure_prefix  ")) &&
           (!draft_json_bool(component, "use_regex", true) || draft_add_step(draft, "gpt2_words")) &&
           draft_add_step(draft, "byte_alphabet");
}

static bool add_metaspace(struct tokenizer_draft *draft, const json_t *component) {
    if (strcmp(draft_json_string(component, "replacement"), SPACE_MARK) != 0) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "the replacement must be " SPACE_MARK);
    }
    const char *scheme = draft_json_string(component, "prepend_scheme");
    const char *prefix_step = strcmp(scheme, "first") == 0 ? "ensure_first_prefix" : "ensure_prefix";
    const bool adds_prefix = draft_json_bool(component, "add_prefix_space", true) && strcmp(scheme, "never") != 0;
    draft->adds_space_prefix |= adds_prefix;
    return draft_add_step(draft, "mark_spaces") &&
           (!adds_prefix || draft_add_step(draft, "%s " SPACE_MARK, prefix_step)) &&
           (!draft_json_bool(component, "split", true) || draft_add_step(draft, "split_at_marks"));
}

static bool add_whitespace_split(struct tokenizer_draft *draft, const json_t *component) {
    GGML_UNUSED(component);
    draft->squeezes_spaces = true;
    return draft_add_step(draft, "split_at_spaces");
}

static const struct component pre_tokenizers[] = {
    {"BertPreTokenizer", "bert_words", NULL},
    {"Whitespace", "keep [" WORD_CHARS "]+|[^\\s" WORD_CHARS "]+", NULL},
    {"WhitespaceSplit", NULL, add_whitespace_split},
    {"Split", NULL, add_split},
    {"CharDelimiterSplit", NULL, add_delimiter},
    {"Punctuation", NULL, add_punctuation},
    {"Digits", NULL, add_digits},
    {"ByteLevel", NULL, add_byte_level},
    {"Metaspace", NULL, add_metaspace},
    {NULL, NULL, NULL},
};

static bool add_component(struct tokenizer_draft *draft, const json_t *component, const struct component *known,
                          const char *sequence_key) {
    if (!component || json_is_null(component)) return true;
    const char *type = draft_json_string(component, "type");
    if (strcmp(type, "Sequence") == 0) {
        const json_t *members = json_object_get(component, sequence_key);
        for (size_t i = 0; i < json_array_size(members); i++) {
            if (!add_component(draft, json_array_get(members, i), known, sequence_key)) return false;
        }
        return true;
    }
    for (; known->type; known++) {
        if (strcmp(known->type, type) != 0) continue;
        if (known->step) return draft_add_step(draft, "%s", known->step);
        return known->translate(draft, component) || ggml_prefix_error("%s", type);
    }
    return ggml_set_error(GGML_ERROR_UNSUPPORTED, "the type '%s' is not supported", type);
}

bool draft_add_normalizer(struct tokenizer_draft *draft, const json_t *normalizer) {
    return add_component(draft, normalizer, normalizers, "normalizers") || ggml_prefix_error("normalizer");
}

bool draft_add_pre_tokenizer(struct tokenizer_draft *draft, const json_t *pre_tokenizer) {
    draft->first_split_step = json_array_size(draft->steps);
    return add_component(draft, pre_tokenizer, pre_tokenizers, "pretokenizers") || ggml_prefix_error("pre_tokenizer");
}
