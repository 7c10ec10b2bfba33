/* What holds for any text, valid UTF-8 or not; and the conventions of the calls. */
#include <string.h>

#include "support/vocabularies.h"
#include "util/utf8_stream.h"

enum { N_TEXTS = 300, MAX_TEXT_SIZE = 1024 };

static struct text random_text(struct test_rng *rng, bool valid) {
    static const char *const parts[] = {"the", "Hello", "é",   " ",    "  ",    "\n", "12",       "世界",
                                        "😀",   "'s",    "<s>", "</s>", "[SEP]", "<",  "\xCC\x81", "\t"};
    struct text text = {0};
    assert_ok(text_append_string(&text, ""));
    for (size_t count = test_random_below(rng, 20); count > 0; count--) {
        const bool stray = !valid && test_random_below(rng, 3) == 0;
        assert_ok(stray ? text_append(&text, &(char){(char)test_random(rng)}, 1)
                        : text_append_string(&text, parts[test_random_below(rng, GGML_COUNTOF(parts))]));
    }
    return text;
}

static void for_random_texts(const char *fixture, bool valid,
                             void (*check)(const struct llama_model *model, const struct text *text)) {
    struct llama_model *model = vocabulary_load(tokenizer_keys(fixture));
    struct test_rng rng = {7};
    for (int i = 0; i < N_TEXTS; i++) {
        struct text text = random_text(&rng, valid);
        check(model, &text);
        text_free(&text);
    }
    llama_model_free(model);
}

static void check_round_trip(const struct llama_model *model, const struct text *text) {
    struct tokens tokens = tokens_of(model, text->data, text->size, false);
    char back[MAX_TEXT_SIZE];
    const int32_t size =
        llama_detokenize(llama_model_get_vocab(model), tokens.data, tokens.size, back, sizeof back, false, false);
    assert_int_equal(size, text->size);
    assert_memory_equal(back, text->data, text->size);
    tokens_free(&tokens);
}

static void lossless_tokenizers_give_back_any_bytes(void **state) {
    (void)state;
    for_random_texts("llama2", false, check_round_trip);
    for_random_texts("gemma", false, check_round_trip);
}

static void check_no_control_tokens(const struct llama_model *model, const struct text *text) {
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    struct tokens tokens = tokens_of(model, text->data, text->size, false);
    for (size_t i = 0; i < tokens.size; i++) {
        assert_in_range(tokens.data[i], 0, llama_vocab_n_tokens(vocab) - 1);
        if (!llama_vocab_is_control(vocab, tokens.data[i])) continue;
        assert_string_equal(llama_vocab_get_text(vocab, tokens.data[i]), "[UNK]");
    }
    tokens_free(&tokens);
}

static void plain_text_never_yields_a_control_token(void **state) {
    (void)state;
    static const char *const fixtures[] = {
        "roberta", "qwen2", "unheard-of", "llama2", "bert-uncased", "t5", "sentencepiece-unigram", "sentencepiece-bpe"};
    for (size_t i = 0; i < GGML_COUNTOF(fixtures); i++) for_random_texts(fixtures[i], false, check_no_control_tokens);
}

static void check_stream(const struct llama_model *model, const struct text *text) {
    struct tokens tokens = tokens_of(model, text->data, text->size, false);
    struct utf8_stream stream = {0};
    struct text joined = {0}, piece = {0};
    for (size_t i = 0; i < tokens.size; i++) {
        text_truncate(&piece, 0);
        assert_ok(text_append_piece(&piece, llama_model_get_vocab(model), tokens.data[i], false));
        assert_ok(utf8_stream_push(&stream, piece.data, piece.size, &joined));
        assert_true(joined.size <= text->size && (text->data[joined.size] & 0xC0) != 0x80);
    }
    assert_string_equal(text_string(&joined), text->data);
    text_free(&joined);
    text_free(&piece);
    tokens_free(&tokens);
}

static void a_stream_of_pieces_never_splits_a_character(void **state) {
    (void)state;
    for_random_texts("gemma", true, check_stream);
}

/* The replacements are those of Python's bytes.decode(errors="replace"). */
static void a_stream_replaces_invalid_bytes_however_it_is_cut(void **state) {
    (void)state;
    static const char bytes[] = "a\xF0\x9F\x98z\xC0\xAF\xED\xA0\x80\xE4\xB8\xAD\xE4\xB8";
    for (size_t cut = 0; cut < sizeof bytes; cut++) {
        struct utf8_stream stream = {0};
        struct text out = {0};
        assert_ok(utf8_stream_push(&stream, bytes, cut, &out) &&
                  utf8_stream_push(&stream, bytes + cut, sizeof bytes - 1 - cut, &out) &&
                  utf8_stream_finish(&stream, &out));
        assert_string_equal(out.data, "a\uFFFDz\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD中\uFFFD");
        text_free(&out);
    }
}

static void a_span_keeps_only_the_control_tokens_it_touches_as_text(void **state) {
    (void)state;
    struct llama_model *model = vocabulary_load(tokenizer_keys("qwen2"));
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    struct tokens got = {0}, want = tokens_of(model, "<s>", 3, true);
    assert_ok(tokens_append_text(&want, vocab, "a</s>b", 6, false, false));
    assert_ok(tokens_append_text(&want, vocab, "</s>", 4, false, true));
    struct llama_text_span spans[] = {{3, 3}, {3, 5}};
    assert_ok(tokens_append_text_with_plain_spans(&got, vocab, "<s>a</s>b</s>", 13, spans, 2, false));
    assert_int_equal(got.size, want.size);
    assert_memory_equal(got.data, want.data, want.size * sizeof *want.data);

    spans[1].start = 2;
    assert_false(tokens_append_text_with_plain_spans(&got, vocab, "<s>a</s>b</s>", 13, spans, 2, false));
    assert_error(GGML_ERROR_INVALID, "span 1 is out of order");
    tokens_free(&got);
    tokens_free(&want);
    llama_model_free(model);
}

static void expect_detokenized(const char *fixture, const char *text, bool remove_special, const char *want) {
    struct llama_model *model = vocabulary_load(tokenizer_keys(fixture));
    struct tokens tokens = tokens_of(model, text, strlen(text), true);
    char got[MAX_TEXT_SIZE] = "";
    llama_detokenize(llama_model_get_vocab(model), tokens.data, tokens.size, got, sizeof got, remove_special, true);
    assert_string_equal(got, want);
    tokens_free(&tokens);
    llama_model_free(model);
}

static void detokenizing_undoes_the_framing_and_the_cuts(void **state) {
    (void)state;
    expect_detokenized("llama2", "one two", true, "one two");
    expect_detokenized("llama2", "one two", false, "<s> one two");
    expect_detokenized("t5", "one  two", true, "one two");
    expect_detokenized("qwen2", "one , 世界</s>", true, "one , 世界</s>");
    expect_detokenized("bert-uncased", "Hello, it's Kyōto.", true, "hello, it's kyoto.");
}

static void short_buffers_and_bad_ids_are_reported(void **state) {
    (void)state;
    struct llama_model *model = vocabulary_load(tokenizer_keys("llama2"));
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    llama_token ids[] = {-7, llama_vocab_n_tokens(vocab)};
    const llama_token eos = 2;
    char text[4];
    assert_int_equal(llama_tokenize(vocab, "</s></s>", 8, ids, 1, true, true), -3);
    assert_int_equal(ids[0], -7);
    assert_int_equal(llama_token_to_piece(vocab, eos, text, 3, 0, true), -4);
    assert_int_equal(llama_token_to_piece(vocab, eos, text, 3, 0, false), 0);
    assert_int_equal(llama_token_to_piece(vocab, ids[0], text, 4, 0, true), INT32_MIN);
    assert_error(GGML_ERROR_INVALID, "token -7 is outside");
    assert_int_equal(llama_detokenize(vocab, ids + 1, 1, text, 4, false, false), INT32_MIN);
    assert_error(GGML_ERROR_INVALID, "outside the vocabulary");
    assert_int_equal(llama_tokenize(vocab, NULL, 1, ids, 2, true, true), INT32_MIN);
    assert_error(GGML_ERROR_INVALID, "needs a vocabulary and a text");
    llama_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lossless_tokenizers_give_back_any_bytes),
        cmocka_unit_test(plain_text_never_yields_a_control_token),
        cmocka_unit_test(a_stream_of_pieces_never_splits_a_character),
        cmocka_unit_test(a_stream_replaces_invalid_bytes_however_it_is_cut),
        cmocka_unit_test(a_span_keeps_only_the_control_tokens_it_touches_as_text),
        cmocka_unit_test(detokenizing_undoes_the_framing_and_the_cuts),
        cmocka_unit_test(short_buffers_and_bad_ids_are_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
