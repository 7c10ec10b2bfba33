#include "grammar/triggers.h"

#include <stdlib.h>

static bool fail_with(int code, size_t index) {
    PCRE2_UCHAR reason[GGML_MAX_ERROR_MESSAGE / 2];
    pcre2_get_error_message(code, reason, sizeof reason);
    return ggml_set_error(GGML_ERROR_INVALID, "trigger pattern %zu: %s", index + 1, (const char *)reason);
}

static bool allocate(struct triggers *triggers, size_t n_patterns, const llama_token *tokens, size_t n_tokens) {
    triggers->patterns = ggml_heap_alloc(n_patterns, sizeof *triggers->patterns);
    triggers->tokens = ggml_heap_alloc(n_tokens, sizeof *tokens);
    if (!triggers->patterns || !triggers->tokens) return false;
    triggers->n_patterns = n_patterns;
    for (; triggers->n_tokens < n_tokens; triggers->n_tokens++)
        triggers->tokens[triggers->n_tokens] = tokens[triggers->n_tokens];
    return true;
}

bool triggers_init(struct triggers *triggers, const struct trigger_list *list) {
    if (!allocate(triggers, list->n_patterns, list->tokens, list->n_tokens)) return false;
    for (size_t i = 0; i < list->n_patterns; i++) {
        int code;
        PCRE2_SIZE offset;
        triggers->patterns[i].code =
            pcre2_compile((PCRE2_SPTR)list->patterns[i], PCRE2_ZERO_TERMINATED,
                          list->literal ? PCRE2_LITERAL : PCRE2_NEVER_UTF, &code, &offset, NULL);
        if (!triggers->patterns[i].code) return fail_with(code, i);
    }
    return true;
}

bool triggers_copy(struct triggers *copy, const struct triggers *triggers) {
    if (!allocate(copy, triggers->n_patterns, triggers->tokens, triggers->n_tokens) ||
        !buffer_append(&copy->text, triggers->text.data, triggers->text.size) ||
        !GGML_RESERVE(copy->seen, copy->seen_capacity, triggers->n_seen))
        return false;
    for (; copy->n_seen < triggers->n_seen; copy->n_seen++) copy->seen[copy->n_seen] = triggers->seen[copy->n_seen];
    for (size_t i = 0; i < triggers->n_patterns; i++) {
        const struct trigger_pattern *pattern = &triggers->patterns[i];
        copy->patterns[i] = (struct trigger_pattern){pcre2_code_copy(pattern->code), pattern->search_from};
        if (!copy->patterns[i].code) return ggml_set_error(GGML_ERROR_NO_MEMORY, "no memory for a trigger pattern");
    }
    return true;
}

void triggers_free(struct triggers *triggers) {
    for (size_t i = 0; i < triggers->n_patterns; i++) pcre2_code_free(triggers->patterns[i].code);
    free(triggers->patterns);
    free(triggers->tokens);
    free(triggers->text.data);
    free(triggers->seen);
}

void triggers_reset(struct triggers *triggers) {
    for (size_t i = 0; i < triggers->n_patterns; i++) triggers->patterns[i].search_from = 0;
    triggers->text.size = triggers->n_seen = 0;
}

/* Lowers `start` to where a match wants the grammar to begin: its first group with any text, or else itself. */
static bool search(struct triggers *triggers, size_t index, size_t *start) {
    struct trigger_pattern *pattern = &triggers->patterns[index];
    pcre2_match_data *match = pcre2_match_data_create_from_pattern(pattern->code, NULL);
    if (!match) return ggml_set_error(GGML_ERROR_NO_MEMORY, "no memory to match a trigger pattern");
    const int result = pcre2_match(pattern->code, (PCRE2_SPTR)triggers->text.data, triggers->text.size,
                                   pattern->search_from, PCRE2_PARTIAL_SOFT, match, NULL);
    const PCRE2_SIZE *spans = pcre2_get_ovector_pointer(match);
    if (result > 0) {
        int group = 1;
        while (group < result && spans[2 * group] == spans[2 * group + 1]) group++;
        *start = GGML_MIN(*start, spans[group < result ? 2 * group : 0]);
    }
    pattern->search_from = result == PCRE2_ERROR_PARTIAL ? spans[0] : triggers->text.size;
    pcre2_match_data_free(match);
    return result > 0 || result == PCRE2_ERROR_PARTIAL || result == PCRE2_ERROR_NOMATCH || fail_with(result, index);
}

bool triggers_watch(struct triggers *triggers, const struct llama_vocab *vocab, llama_token token,
                    struct awakening *awakening) {
    const struct vocab_bytes bytes = vocab_token_bytes(vocab, token);
    *awakening = (struct awakening){0};
    if (!GGML_RESERVE(triggers->seen, triggers->seen_capacity, triggers->n_seen + 1) ||
        !buffer_append(&triggers->text, bytes.data, bytes.size))
        return false;
    triggers->seen[triggers->n_seen++] = token;
    for (size_t i = 0; i < triggers->n_tokens; i++) awakening->count |= triggers->tokens[i] == token;
    if (awakening->count || bytes.size == 0) return true;

    size_t start = SIZE_MAX;
    for (size_t i = 0; i < triggers->n_patterns; i++) {
        if (!search(triggers, i, &start)) return false;
    }
    if (start == SIZE_MAX) return true;
    size_t at = triggers->text.size;
    do {
        at -= vocab_token_bytes(vocab, triggers->seen[triggers->n_seen - ++awakening->count]).size;
    } while (at > start);
    awakening->n_skipped = start - at;
    return true;
}
