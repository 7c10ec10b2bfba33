/* Masks and character classes against PCRE2 and plain comparisons, on seeded random grammars. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <math.h>
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "grammar/matcher.h"
#include "support/matching.h"
#include "support/vocabularies.h"

/* One language in two notations. The regular expression is over bytes, so a text may stop inside a character. */
struct twins {
    struct text gbnf, regex;
};

#define NON_ASCII                                                                                                      \
    "[\\xC2-\\xDF][\\x80-\\xBF]|(?:\\xE0[\\xA0-\\xBF]|\\xED[\\x80-\\x9F]|[\\xE1-\\xEC\\xEE\\xEF][\\x80-\\xBF]|"        \
    "(?:\\xF0[\\x90-\\xBF]|[\\xF1-\\xF3][\\x80-\\xBF]|\\xF4[\\x80-\\x8F])[\\x80-\\xBF])[\\x80-\\xBF]"

static void put(struct twins *twins, const char *gbnf, const char *regex) {
    assert_ok(text_append_string(&twins->gbnf, gbnf) && text_append_string(&twins->regex, regex));
}

static void put_random(struct twins *twins, struct test_rng *rng, int depth) {
    static const char *const atoms[][2] = {
        {"\"th\"", "th"},
        {"[a-m ]", "[a-m ]"},
        {"\"\\\"\"", "\""},
        {"\"é\"", "é"},
        {"[0-9\\n]", "[0-9\\n]"},
        {"[^\"\\\\\\x00-\\x1F]", "[ !#-\\[\\]-\\x7F]|" NON_ASCII},
        {"[^e]", "[\\x00-df-\\x7F]|" NON_ASCII},
    };
    static const char *const counts[] = {"", "", "?", "*", "+", "{3}", "{0,4}", "{2,20}"};
    put(twins, "(", "(?:");
    if (depth == 0) {
        const size_t atom = test_random_below(rng, GGML_COUNTOF(atoms));
        put(twins, atoms[atom][0], atoms[atom][1]);
    } else {
        put_random(twins, rng, depth - 1);
        if (test_random_below(rng, 3) == 0) put(twins, "|", "|");
        put_random(twins, rng, (int)test_random_below(rng, depth));
    }
    const char *count = counts[test_random_below(rng, depth ? 3 : GGML_COUNTOF(counts))];
    put(twins, ")", ")");
    put(twins, count, count);
}

/* The expression ends in a byte that no text has, so that every viable start is a partial match. */
static bool is_viable(const pcre2_code *code, pcre2_match_data *match, const struct text *text) {
    const int result = pcre2_match(code, (PCRE2_SPTR)text->data, text->size, 0, PCRE2_PARTIAL_HARD, match, NULL);
    assert_true(result > 0 || result == PCRE2_ERROR_PARTIAL || result == PCRE2_ERROR_NOMATCH);
    return result != PCRE2_ERROR_NOMATCH;
}

static void walk_at_random(const struct llama_vocab *vocab, const struct twins *twins, struct test_rng *rng) {
    int error;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)twins->regex.data, twins->regex.size, 0, &error, &offset, NULL);
    assert_non_null(code);
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    struct llama_sampler *chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    llama_sampler_chain_add(chain, llama_sampler_init_grammar(vocab, twins->gbnf.data, "root"));
    llama_sampler_chain_add(chain, llama_sampler_init_dist((uint32_t)test_random_below(rng, 1000)));
    const int32_t n_vocab = llama_vocab_n_tokens(vocab);
    float *logits = calloc(n_vocab, sizeof *logits);
    struct text text = {0};
    for (int step = 0; step < 5; step++) {
        const llama_token_data_array *allowed = llama_sampler_chain_draw(chain, logits, n_vocab);
        assert_ok(allowed);
        const size_t size = text.size;
        for (llama_token token = 0, listed = 0; token < n_vocab; token++) {
            const bool ends = llama_vocab_is_eog(vocab, token);
            assert_ok(ends ? text_append(&text, "\xFF\xFF", 2) : text_append_piece(&text, vocab, token, false));
            const bool want =
                text.size > size && (ends || !memchr(text.data, 0xFF, text.size)) && is_viable(code, match, &text);
            const bool got = (size_t)listed < allowed->size && allowed->data[listed].id == token;
            if (got != want)
                test_fail("%s after '%s': token %d should be %d", twins->gbnf.data, text.data, token, want);
            listed += got;
            text_truncate(&text, size);
        }
        const llama_token token = allowed->data[allowed->selected].id;
        if (llama_vocab_is_eog(vocab, token)) break;
        assert_ok(text_append_piece(&text, vocab, token, false));
        llama_sampler_accept(chain, token);
    }
    text_free(&text);
    free(logits);
    llama_sampler_free(chain);
    pcre2_match_data_free(match);
    pcre2_code_free(code);
}

static void masks_are_the_tokens_that_pcre2_could_go_on_with(void **state) {
    (void)state;
    static const char *const fixtures[] = {"qwen2", "llama2"};
    struct test_rng rng = {7};
    for (size_t i = 0; i < GGML_COUNTOF(fixtures); i++) {
        struct llama_model *model = vocabulary_load(tokenizer_keys(fixtures[i]));
        for (int round = 0; round < 60; round++) {
            struct twins twins = {0};
            put(&twins, "root ::= ", "^");
            put_random(&twins, &rng, round % 3);
            put(&twins, "", "\\xFF\\xFF");
            walk_at_random(llama_model_get_vocab(model), &twins, &rng);
            text_free(&twins.gbnf);
            text_free(&twins.regex);
        }
        llama_model_free(model);
    }
}

static void a_range_holds_exactly_its_characters(void **state) {
    (void)state;
    struct test_rng rng = {8};
    for (int round = 0; round < 300; round++) {
        const int32_t low = (int32_t)test_random_below(&rng, 1U << (6 + round % 15));
        const int32_t span = (int32_t)test_random_below(&rng, 1U << (1 + round % 19)),
                      high = GGML_MIN(low + span, 0x10FFFF);
        char gbnf[64];
        snprintf(gbnf, sizeof gbnf, "root ::= [%s\\U%08X-\\U%08X] | \"\"", round % 2 ? "^" : "", low, high);
        struct llama_sampler *sampler = llama_sampler_init_grammar(tiny_vocab(), gbnf, "root");
        for (int probe = 0; probe < 40; probe++) {
            const int32_t reach = 1 << probe / 2;
            const int32_t code = (probe % 2 ? low : high) + (int32_t)test_random_below(&rng, 2 * reach + 1) - reach;
            if (code < 0 || !utf8proc_codepoint_valid(code)) continue;
            uint8_t bytes[4];
            const bool got = grammar_matches(sampler, (const char *)bytes, utf8proc_encode_char(code, bytes));
            if (got != ((code >= low && code <= high) != round % 2)) test_fail("%s is wrong on U+%X", gbnf, code);
        }
        llama_sampler_free(sampler);
    }
}

/* A mask is computed once for each state, so a long output costs no more for each token than a short one. */
static void a_longer_output_needs_no_new_state(void **state) {
    (void)state;
    static const char gbnf[] =
        "root ::= value\nvalue ::= \"[\" value (\",\" value)* \"]\" | [0-9]+ | \"'\" [^']* \"'\"";
    struct grammar_matcher matcher = {0};
    assert_ok(grammar_matcher_init(&matcher, tiny_vocab(), gbnf, "root"));
    assert_ok(grammar_matcher_accept(&matcher, TINY_FIRST_BYTE + '[', 0));
    size_t early_states = 0, early_masks = 0;
    for (int item = 0; item < 200; item++) {
        for (const char *c = "['text',[12]],"; *c; c++) {
            assert_ok(grammar_matcher_mask(&matcher) && grammar_matcher_accept(&matcher, TINY_FIRST_BYTE + *c, 0));
        }
        if (item == 2) early_states = matcher.automaton.n_states, early_masks = matcher.automaton.mask_bytes;
    }
    assert_int_equal(matcher.automaton.n_states, early_states);
    assert_int_equal(matcher.automaton.mask_bytes, early_masks);
    grammar_matcher_free(&matcher);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masks_are_the_tokens_that_pcre2_could_go_on_with),
        cmocka_unit_test(a_range_holds_exactly_its_characters),
        cmocka_unit_test(a_longer_output_needs_no_new_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
