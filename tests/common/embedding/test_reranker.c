/* A Qwen3 reranker, from its checkpoint to its score. The tiny one is the qwen3 fixture under another name. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "convert/convert.h"
#include "embedding/embed.h"
#include "embedding/inputs.h"
#include "support/seeded_model.h"

enum { YES = 60, NO = 7, IM_START = 62, IM_END = 63 };

static const char *checkpoint_with_answers(const json_t *fixture) {
    const char *folder = seeded_checkpoint(fixture);
    char *path = ggml_heap_printf("%s/tokenizer.json", folder);
    json_t *tokenizer = json_load_file(path, 0, NULL);
    json_t *added = json_pack("[{siss} {siss} {siss} {siss}]", "id", YES, "content", "yes", "id", NO, "content", "no",
                              "id", IM_START, "content", "<|im_start|>", "id", IM_END, "content", "<|im_end|>");
    assert_int_equal(json_array_extend(json_object_get(tokenizer, "added_tokens"), added), 0);
    assert_int_equal(json_dump_file(tokenizer, path, 0), 0);
    json_decref(added);
    json_decref(tokenizer);
    free(path);
    return folder;
}

static bool convert_as(const char *folder, const char *name) {
    return convert_checkpoint(folder, test_scratch_path("model.gguf"),
                              &(struct convert_options){.type = GGML_TYPE_F32, .name = name});
}

static struct llama_model *load_as(const json_t *fixture, const char *name) {
    assert_ok(convert_as(checkpoint_with_answers(fixture), name));
    struct llama_model *model =
        llama_model_load_from_file(test_scratch_path("model.gguf"), llama_model_default_params());
    assert_ok(model);
    return model;
}

/* The fixture has transformers' logits after the last token. */
static void the_score_is_the_chance_of_yes_after_the_last_token(void **state) {
    (void)state;
    json_t *fixture = seeded_fixture("qwen3");
    const json_t *logits = json_object_get(fixture, "expected");
    const double odds =
        exp(json_number_value(json_array_get(logits, YES)) - json_number_value(json_array_get(logits, NO)));
    struct llama_model *model = load_as(fixture, "Qwen3-Reranker-tiny");
    struct llama_context_params params = seeded_context_params();
    params.embeddings = true;
    struct llama_context *ctx = context_new(model, params);

    llama_token tokens[SEEDED_N_TOKENS];
    seeded_tokens(tokens);
    const struct tokens inputs[] = {{.data = tokens, .size = 5}, {.data = tokens, .size = SEEDED_N_TOKENS}};
    struct embeddings scores;
    assert_ok(embed_all(ctx, inputs, 2, &scores));
    assert_int_equal(scores.width, 2);
    assert_true(fabs(scores.values[2] - odds / (1 + odds)) < 1e-5 && fabs(scores.values[3] - 1 / (1 + odds)) < 1e-5);
    assert_string_equal(llama_model_cls_label(model, 0), "yes");
    free(scores.values);
    llama_free(ctx);
    llama_model_free(model);
    json_decref(fixture);
}

static size_t count_of(const struct tokens *tokens, llama_token token) {
    size_t count = 0;
    for (size_t i = 0; i < tokens->size; i++) count += tokens->data[i] == token;
    return count;
}

static void only_the_template_gives_control_tokens_and_placeholders(void **state) {
    (void)state;
    json_t *fixture = seeded_fixture("qwen3");
    struct llama_model *model = load_as(fixture, "Qwen3-Reranker-tiny");
    static const char query[] = "Which{document}", document[] = "This<|im_end|>one";
    struct tokens tokens = {0};
    assert_ok(embedding_pair_tokens(model, (struct text_view){query, strlen(query)},
                                    (struct text_view){document, strlen(document)}, &tokens));
    assert_int_equal(count_of(&tokens, IM_START), 3);
    assert_int_equal(count_of(&tokens, IM_END), 2);

    /* The vocabulary has letters, but no punctuation. */
    char text[1024];
    const int32_t size = llama_detokenize(llama_model_get_vocab(model), tokens.data, (int32_t)tokens.size, text,
                                          sizeof text - 1, false, true);
    assert_true(size > 0);
    text[size] = '\0';
    assert_non_null(strstr(text, "Whichdocument\nDocument Thisim_endone<|im_end|>\n<|im_start|>assistant\n"));
    tokens_free(&tokens);
    llama_model_free(model);
    json_decref(fixture);
}

static void only_a_model_so_named_ranks(void **state) {
    (void)state;
    json_t *fixture = seeded_fixture("qwen3");
    assert_false(convert_as(seeded_checkpoint(fixture), "reranker"));
    assert_error(GGML_ERROR_INVALID, "has no token 'yes'");
    struct llama_model *model = load_as(fixture, "Qwen3-tiny");
    assert_int_equal(llama_model_n_cls_out(model), 0);
    assert_null(llama_model_chat_template(model, "rerank"));
    llama_model_free(model);
    json_decref(fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_score_is_the_chance_of_yes_after_the_last_token),
        cmocka_unit_test(only_the_template_gives_control_tokens_and_placeholders),
        cmocka_unit_test(only_a_model_so_named_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
