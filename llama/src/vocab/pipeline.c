#include "vocab/pipeline.h"

#include <stdlib.h>

/* Real normalisers stay far below this; a hostile chain of replacements does not. */
enum { MAX_GROWTH_FACTOR = 64, MAX_GROWTH_BYTES = 4096 };

enum step_argument { NO_ARGUMENT, TEXT, PATTERN, PATTERN_THEN_TEXT };

#define BERT_PUNCTUATION "\\p{P}$+<=>^`|~"

static const struct step_kind {
    const char *name;
    step_function *apply;
    enum step_argument argument;
    const char *preset; /* the argument of a step that is a special case of another */
} kinds[] = {
    {"normalized_added_tokens", step_normalized_added_tokens, NO_ARGUMENT, NULL},
    {"late_added_tokens", step_late_added_tokens, NO_ARGUMENT, NULL},

    {"nfc", step_nfc, NO_ARGUMENT, NULL},
    {"nfd", step_nfd, NO_ARGUMENT, NULL},
    {"nfkc", step_nfkc, NO_ARGUMENT, NULL},
    {"nfkd", step_nfkd, NO_ARGUMENT, NULL},
    {"lowercase", step_lowercase, NO_ARGUMENT, NULL},
    {"charsmap", step_charsmap, NO_ARGUMENT, NULL},
    {"charsmap_by_grapheme", step_charsmap_by_grapheme, NO_ARGUMENT, NULL},
    {"replace", step_replace, PATTERN_THEN_TEXT, NULL},
    {"prepend", step_prepend, TEXT, NULL},
    {"ensure_prefix", step_ensure_prefix, TEXT, NULL},
    {"ensure_first_prefix", step_ensure_first_prefix, TEXT, NULL},
    {"squeeze_spaces", step_squeeze_spaces, NO_ARGUMENT, NULL},
    {"mark_spaces", step_mark_spaces, NO_ARGUMENT, NULL},
    {"byte_alphabet", step_byte_alphabet, NO_ARGUMENT, NULL},
    {"drop_accents", step_replace_unusual, PATTERN_THEN_TEXT, "\\p{Mn}+\n"},
    {"drop_controls", step_replace_unusual, PATTERN_THEN_TEXT,
     "[\\x00-\\x08\\x0B\\x0C\\x0E-\\x1F\\x7F-\\x{9F}\\p{Cf}\\p{Co}\\x{FFFD}]+\n"},
    {"plain_spaces", step_replace_unusual, PATTERN_THEN_TEXT, "(?! )\\s\n "},
    {"space_ideographs", step_surround_unusual, PATTERN_THEN_TEXT,
     "[\\x{3400}-\\x{4DBF}\\x{4E00}-\\x{9FFF}\\x{F900}-\\x{FAFF}\\x{20000}-\\x{2A6DF}\\x{2A700}-\\x{2B81F}"
     "\\x{2B920}-\\x{2CEAF}\\x{2F800}-\\x{2FA1F}]\n "},

    {"isolate", step_isolate, PATTERN, NULL},
    {"keep", step_keep, PATTERN, NULL},
    {"drop", step_drop, PATTERN, NULL},
    {"join_previous", step_join_previous, PATTERN, NULL},
    {"join_next", step_join_next, PATTERN, NULL},
    {"split_at_spaces", step_split_at_spaces, NO_ARGUMENT, NULL},
    {"split_at_marks", step_split_at_marks, NO_ARGUMENT, NULL},
    {"split_between_words", step_split_between_words, NO_ARGUMENT, NULL},
    {"bert_words", step_bert_words, PATTERN, "[^\\s" BERT_PUNCTUATION "]+|[" BERT_PUNCTUATION "]"},
    {"gpt2_words", step_isolate, PATTERN,
     "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"},
};

static bool read_argument(struct step *step, const struct step_kind *kind, const char *argument) {
    if (!argument) return ggml_set_error(GGML_ERROR_INVALID, "the step '%s' needs an argument", kind->name);
    if (kind->argument == TEXT) return buffer_append(&step->text, argument, strlen(argument));
    if (kind->argument == PATTERN) return pattern_compile(&step->pattern, argument, strlen(argument));

    const char *line_end = strchr(argument, '\n');
    if (!line_end) return ggml_set_error(GGML_ERROR_INVALID, "the step '%s' needs a second line", kind->name);
    return pattern_compile(&step->pattern, argument, line_end - argument) &&
           buffer_append(&step->text, line_end + 1, strlen(line_end + 1));
}

bool pipeline_add(struct pipeline *pipeline, const char *spelling) {
    if (pipeline->size == MAX_STEPS) {
        return ggml_set_error(GGML_ERROR_LIMIT, "the tokenizer has over %d steps", MAX_STEPS);
    }
    const size_t name_size = strcspn(spelling, " ");
    const char *argument = spelling[name_size] ? spelling + name_size + 1 : NULL;
    for (const struct step_kind *kind = kinds; kind < kinds + GGML_COUNTOF(kinds); kind++) {
        if (strlen(kind->name) != name_size || memcmp(kind->name, spelling, name_size) != 0) continue;
        struct step *step = &pipeline->steps[pipeline->size];
        *step = (struct step){.apply = kind->apply, .index = pipeline->size++};
        return kind->argument == NO_ARGUMENT || read_argument(step, kind, kind->preset ? kind->preset : argument);
    }
    return ggml_set_error(GGML_ERROR_UNSUPPORTED, "unknown tokenizer step '%.*s'", (int)name_size, spelling);
}

bool pipeline_add_all(struct pipeline *pipeline, const char *const *spellings) {
    for (; *spellings; spellings++) {
        if (!pipeline_add(pipeline, *spellings)) return false;
    }
    return true;
}

void pipeline_end_with(struct pipeline *pipeline, step_function *apply) {
    pipeline->steps[pipeline->size] = (struct step){.apply = apply, .index = pipeline->size};
}

unsigned pipeline_find(const struct pipeline *pipeline, step_function *apply) {
    unsigned i = 0;
    while (i < pipeline->size && pipeline->steps[i].apply != apply) i++;
    return i;
}

void pipeline_free(struct pipeline *pipeline) {
    for (unsigned i = 0; i < pipeline->size; i++) {
        pattern_free(&pipeline->steps[i].pattern);
        free(pipeline->steps[i].text.data);
    }
}

bool encoder_run(struct encoder *encoder, const struct step *first, const char *text, size_t size) {
    encoder->max_piece_size = size * MAX_GROWTH_FACTOR + MAX_GROWTH_BYTES;
    return !size || first->apply(encoder, first, (struct piece){text, size, true});
}

void encoder_free(struct encoder *encoder) {
    for (size_t i = 0; i < GGML_COUNTOF(encoder->rewritten); i++) free(encoder->rewritten[i].data);
    matcher_free(&encoder->matcher);
    free(encoder->tokens);
    free(encoder->scratch);
    free(encoder->cache);
}
