/* State files of every format version still open. Each holds all but the last of a seeded model's tokens, and was
 * written by llama_state_seq_save_file. Never write them again: add a folder for a new version. */
#include "support/seeded_model.h"

enum { N_STORED = SEEDED_N_TOKENS - 1 };

static void expect_continuation(const char *folder, const char *name) {
    json_t *fixture = seeded_fixture(name);
    struct llama_model *model = seeded_model_load(name);
    struct llama_context_params params = seeded_context_params();
    params.n_ctx = 8192; /* more than window layers hold */
    params.swa_full = false;
    struct llama_context *ctx = context_new(model, params);
    llama_token tokens[SEEDED_N_TOKENS], stored[N_STORED];
    seeded_tokens(tokens);

    char path[512];
    snprintf(path, sizeof path, TEST_FIXTURE_DIR "/states/%s/%s.state", folder, name);
    size_t count = 0;
    assert_ok(llama_state_seq_load_file(ctx, path, 0, stored, N_STORED, &count));
    assert_int_equal(count, N_STORED);
    assert_memory_equal(stored, tokens, sizeof stored);
    assert_ok(llama_decode(ctx, llama_batch_get_one(tokens + N_STORED, 1)) == 0);
    assert_true(seeded_error(fixture, llama_get_logits_ith(ctx, -1)) < 1e-3);
    llama_free(ctx);
    llama_model_free(model);
    json_decref(fixture);
}

static void version_1_continues_as_transformers_does(void **state) {
    (void)state;
    expect_continuation("v1", "llama");
    expect_continuation("v1", "gemma2"); /* window layers */
    expect_continuation("v1", "qwen35"); /* a recurrent state */
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(version_1_continues_as_transformers_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
