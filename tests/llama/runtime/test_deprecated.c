/* A program written against the earlier names. */
#include "support/decoding.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static void earlier_names_still_work(void **state) {
    (void)state;
    const char *path = tiny_model_write(&(struct tiny_model){.n_blocks = 3}, "model.gguf");
    struct llama_model *model = llama_load_model_from_file(path, llama_model_default_params());
    struct llama_context *ctx = llama_new_context_with_model(model, tiny_context_params());
    assert_ok(ctx);
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    assert_true(llama_n_ctx_train(model) == 1024 && llama_n_embd(model) == 64 && llama_n_layer(model) == 3);
    assert_int_equal(llama_n_vocab(vocab), TINY_N_VOCAB);
    assert_true(llama_token_bos(vocab) == TINY_BOS && llama_token_eos(vocab) == TINY_EOS);
    assert_int_equal(llama_token_nl(vocab), TINY_FIRST_BYTE + '\n');
    assert_true(llama_token_is_eog(vocab, TINY_EOS) && llama_add_bos_token(vocab) && !llama_add_eos_token(vocab));
    assert_string_equal(llama_token_get_text(vocab, TINY_BOS), "<s>");
    llama_free(ctx);
    llama_free_model(model);
}

static void a_model_loads_from_a_stream(void **state) {
    (void)state;
    const char *path = tiny_model_write(&(struct tiny_model){.n_blocks = 3}, "model.gguf");
    FILE *file = fopen(path, "rb");
    assert_int_equal(remove(path), 0);
    struct llama_model *model = llama_model_load_from_file_ptr(file, llama_model_default_params());
    assert_int_equal(llama_model_n_layer(model), 3);
    assert_int_equal(fgetc(file), 'G');
    assert_null(llama_model_load_from_file_ptr(file, llama_model_default_params()));
    assert_error(GGML_ERROR_UNSUPPORTED, "at the start");
    fclose(file);
    llama_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(earlier_names_still_work),
        cmocka_unit_test(a_model_loads_from_a_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
