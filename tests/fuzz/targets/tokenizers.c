/* Tokenizer files, and the text that tokenizers read. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "convert/tokenizer.h"
#include "support/vocabularies.h"
#include "target.h"
#include "util/file.h"

#define SAMPLE "<s> Kyōto's  [MASK] 東京 12345 \xF0\x9F\x98\x80\r\n\tend</s>\xFF"

static bool tokenize_and_back(const struct llama_model *model, const char *text, size_t size, bool special) {
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    struct tokens tokens = {0};
    const bool ok = tokens_append_text(&tokens, vocab, text, size, special, special);
    const int32_t count = (int32_t)tokens.size,
                  needed = abs(llama_detokenize(vocab, tokens.data, count, NULL, 0, special, true));
    char *back = ggml_heap_alloc(needed, 1);
    assert_int_equal(llama_detokenize(vocab, tokens.data, count, back, needed, special, true), needed);
    free(back);
    tokens_free(&tokens);
    return ok;
}

static void seed_tokenizer(const char *path, seed_sink *sink) {
    struct text bytes = {0};
    assert_ok(file_read(path, 1 << 20, &bytes));
    sink(bytes.data, bytes.size);
    text_free(&bytes);
}

static void seed_tokenizers(seed_sink *sink) {
    for_each_file(TOKENIZER_FIXTURES "/*/tokenizer.*", seed_tokenizer, sink);
}

/* tokenizer.json if the input starts with a brace, and otherwise SentencePiece's tokenizer.model. */
static bool run_tokenizer(const char *data, size_t size) {
    static const char *folder, *files[2], *output;
    if (!folder) {
        assert_ok(mkdir(folder = test_scratch_path("tokenizer"), S_IRWXU) == 0);
        files[false] = test_scratch_path("tokenizer/tokenizer.model");
        files[true] = test_scratch_path("tokenizer/tokenizer.json");
        output = test_scratch_path("tokenizer.gguf");
    }
    const bool is_json = data[0] == '{';
    unlink(files[!is_json]);
    write_padded(files[is_json], data, size, 0);
    struct llama_model_params params = llama_model_default_params();
    params.vocab_only = true;
    struct llama_model *model = convert_vocabulary(folder, output) ? llama_model_load_from_file(output, params) : NULL;
    const bool ok = model && tokenize_and_back(model, SAMPLE, strlen(SAMPLE), true);
    llama_model_free(model);
    return ok;
}

const struct target tokenizer_target = {"tokenizer", seed_tokenizers, run_tokenizer};

static const char *const vocabularies[] = {
    "bert-uncased", "bert-cased", "gemma", "llama2", "qwen2", "roberta", "t5", "unheard-of", "sentencepiece-unigram"};

/* The first byte picks the vocabulary, and whether special tokens are parsed. */
static void seed_texts(seed_sink *sink) {
    for (size_t choice = 0; choice < 2 * GGML_COUNTOF(vocabularies); choice++)
        seed_printf(sink, "%c%s", (int)choice, SAMPLE);
}

static bool run_text(const char *data, size_t size) {
    static struct llama_model *models[GGML_COUNTOF(vocabularies)];
    if (size == 0) return false;
    const size_t choice = (uint8_t)data[0] / 2 % GGML_COUNTOF(vocabularies);
    if (!models[choice]) models[choice] = vocabulary_load(tokenizer_keys(vocabularies[choice]));
    return tokenize_and_back(models[choice], data + 1, size - 1, data[0] % 2);
}

const struct target text_target = {"text", seed_texts, run_text};
