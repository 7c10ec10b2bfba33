/* Every architecture computes what its reference does (tests/reference/make_architectures.py). */
#include <glob.h>
#include <string.h>

#include "support/seeded_model.h"

enum { MAX_FIXTURES = 256 };

static json_t *tested_architectures;

static const float *last_row(struct llama_context *ctx, const char *kind) {
    if (strcmp(kind, "logits") == 0) return llama_get_logits_ith(ctx, -1);
    return strcmp(kind, "pooled") == 0 ? llama_get_embeddings_seq(ctx, 0) : llama_get_embeddings_ith(ctx, -1);
}

static struct llama_context *adapted_context(struct llama_model *model, struct llama_adapter_lora *lora,
                                             struct llama_context_params params) {
    struct llama_context *ctx = context_new(model, params);
    assert_ok(llama_set_adapters_lora(ctx, &lora, lora != NULL, &(float){1}) == 0);
    if (lora) encode_source(ctx);
    return ctx;
}

/* Most of these micro-batches give no output. */
static void check_in_pieces(struct llama_model *model, struct llama_adapter_lora *lora, llama_token *tokens,
                            const float *whole) {
    static const uint32_t sizes[] = {1, 7};
    for (size_t i = 0; i < GGML_COUNTOF(sizes); i++) {
        struct llama_context_params params = seeded_context_params();
        params.n_ubatch = sizes[i];
        struct llama_context *ctx = adapted_context(model, lora, params);
        assert_ok(llama_decode(ctx, llama_batch_get_one(tokens, SEEDED_N_TOKENS)) == 0);
        assert_memory_equal(llama_get_logits_ith(ctx, -1), whole, SEEDED_N_VOCAB * sizeof *whole);
        llama_free(ctx);
    }
}

/* A second sequence repeats the first token by token. */
static void check_token_by_token(struct llama_context *ctx, const llama_token *tokens) {
    float whole[SEEDED_N_TOKENS][SEEDED_N_VOCAB];
    struct llama_batch batch = llama_batch_init(SEEDED_N_TOKENS, 0, 1);
    for (int i = 0; i < SEEDED_N_TOKENS; i++) batch_add(&batch, tokens[i], i, 1, true);
    assert_ok(llama_decode(ctx, batch) == 0);
    memcpy(whole, llama_get_logits(ctx), sizeof whole);
    for (int i = 0; i < SEEDED_N_TOKENS; i++) {
        batch.n_tokens = 0;
        batch_add(&batch, tokens[i], i, 2, true);
        assert_ok(llama_decode(ctx, batch) == 0);
        assert_memory_equal(llama_get_logits(ctx), whole[i], sizeof whole[i]);
    }
    llama_batch_free(batch);
}

static void check_fixture(void **state) {
    json_t *fixture = seeded_fixture(*state);
    const char *kind = json_string_value(json_object_get(fixture, "kind"));
    struct llama_model *model = seeded_model_load(*state);
    struct llama_adapter_lora *lora = json_object_get(fixture, "adapter") ? seeded_adapter_load(fixture, model) : NULL;
    struct llama_context_params params = seeded_context_params();
    if (strcmp(kind, "tokens") == 0) params.pooling_type = LLAMA_POOLING_TYPE_NONE;
    struct llama_context *ctx = adapted_context(model, lora, params);
    llama_token tokens[SEEDED_N_TOKENS];
    seeded_tokens(tokens);

    assert_ok(llama_decode(ctx, llama_batch_get_one(tokens, SEEDED_N_TOKENS)) == 0);
    const double error = seeded_error(fixture, last_row(ctx, kind));
    if (!(error < seeded_tolerance(fixture))) test_fail("off by %g", error);
    if (strcmp(kind, "logits") == 0) {
        check_in_pieces(model, lora, tokens, last_row(ctx, kind));
        check_token_by_token(ctx, tokens);
    }

    char arch[64];
    llama_model_meta_val_str(model, "general.architecture", arch, sizeof arch);
    json_object_set(tested_architectures, arch, json_true());
    llama_free(ctx);
    llama_model_free(model);
    json_decref(fixture);
}

static void every_architecture_has_a_fixture(void **state) {
    (void)state;
    for (size_t i = 0; llama_architecture_name(i); i++) {
        if (!json_object_get(tested_architectures, llama_architecture_name(i)))
            test_fail("%s has none", llama_architecture_name(i));
    }
}

int main(void) {
    static struct CMUnitTest tests[MAX_FIXTURES + 1];
    glob_t files;
    if (glob(TEST_FIXTURE_DIR "/architectures/*.json", 0, NULL, &files) != 0 || files.gl_pathc > MAX_FIXTURES) return 1;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char *name = basename(files.gl_pathv[i]);
        name[strlen(name) - strlen(".json")] = '\0';
        tests[i] = (struct CMUnitTest){name, check_fixture, .initial_state = name};
    }
    tests[files.gl_pathc] = (struct CMUnitTest)cmocka_unit_test(every_architecture_has_a_fixture);
    tested_architectures = json_object();
    const int n_failed = _cmocka_run_group_tests("architectures", tests, files.gl_pathc + 1, NULL, NULL);
    json_decref(tested_architectures);
    globfree(&files);
    return n_failed != 0;
}
