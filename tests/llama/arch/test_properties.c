/* What holds for architectures of every kind, without a reference. */
#include <string.h>

#include "convert/convert.h"
#include "support/seeded_model.h"

enum { SHIFT = 40, PREFIX = SEEDED_N_TOKENS - 1 };

static void decode_from(struct llama_context *ctx, llama_seq_id id, int32_t first, int32_t end, llama_pos offset) {
    llama_token tokens[SEEDED_N_TOKENS];
    seeded_tokens(tokens);
    struct llama_batch batch = llama_batch_init(SEEDED_N_TOKENS, 0, 1);
    for (int32_t i = first; i < end; i++) batch_add(&batch, tokens[i], offset + i, id, i + 1 == end);
    assert_ok(llama_decode(ctx, batch) == 0);
    llama_batch_free(batch);
}

/* These see only distances, whichever way each of their blocks rotates. */
static void shifting_keeps_the_result(void **state) {
    (void)state;
    static const char *const names[] = {"gemma3",  "gemma4",    "deepseek2-v3", "gpt-oss-yarn",
                                        "smollm3", "phi3-long", "bloom",        "t5"};
    for (size_t i = 0; i < GGML_COUNTOF(names); i++) {
        json_t *fixture = seeded_fixture(names[i]);
        struct llama_model *model = seeded_model_load(names[i]);
        struct llama_context *ctx = context_new(model, seeded_context_params());
        decode_from(ctx, 0, 0, PREFIX, SHIFT);
        llama_memory_seq_add(llama_get_memory(ctx), 0, -1, -1, -SHIFT);
        decode_from(ctx, 0, PREFIX, SEEDED_N_TOKENS, 0);
        const double error = seeded_error(fixture, llama_get_logits(ctx));
        if (!(error < 1e-4)) test_fail("%s is off by %g", names[i], error);
        llama_free(ctx);
        llama_model_free(model);
        json_decref(fixture);
    }
}

static void rounded_weights_stay_close(void **state) {
    (void)state;
    static const char *const names[] = {"gemma4", "gemma4-experts", "deepseek2", "gpt-oss-yarn", "qwen35moe",
                                        "lfm2",   "mamba",          "mamba2",    "phi3-long",    "rwkv6-published",
                                        "rwkv7",  "t5-gated"};
    const char *path = test_scratch_path("f16.gguf");
    for (size_t i = 0; i < 2 * GGML_COUNTOF(names); i++) {
        json_t *fixture = seeded_fixture(names[i / 2]);
        assert_ok(
            convert_checkpoint(seeded_checkpoint(fixture), path, &(struct convert_options){.type = GGML_TYPE_F16}));
        struct llama_model_params params = llama_model_default_params();
        params.use_extra_bufts = i % 2;
        struct llama_model *model = llama_model_load_from_file(path, params);
        struct llama_context *ctx = context_new(model, tiny_context_params());
        decode_from(ctx, 0, 0, SEEDED_N_TOKENS, 0);
        const double error = seeded_error(fixture, llama_get_logits(ctx));
        if (!(error < 2e-2)) test_fail("%s is off by %g", names[i / 2], error);
        llama_free(ctx);
        llama_model_free(model);
        json_decref(fixture);
    }
}

static bool runs_with(const char *path, const char *key, int64_t value) {
    struct llama_model_kv_override overrides[2] = {{.tag = LLAMA_KV_OVERRIDE_TYPE_INT, .val_i64 = value}};
    snprintf(overrides[0].key, sizeof overrides[0].key, "%s", key);
    struct llama_model_params params = llama_model_default_params();
    params.kv_overrides = overrides;
    struct llama_model *model = llama_model_load_from_file(path, params);
    struct llama_context *ctx = model ? llama_init_from_model(model, seeded_context_params()) : NULL;
    const struct llama_batch batch = llama_batch_get_one((llama_token[]){1, 2, 3}, 3);
    const bool ran =
        ctx && (!llama_model_has_encoder(model) || llama_encode(ctx, batch) == 0) && llama_decode(ctx, batch) == 0;
    llama_free(ctx);
    llama_model_free(model);
    return ran;
}

static void a_wrong_size_runs_or_explains(void **state) {
    (void)state;
    static const char *const names[] = {
        "gemma4", "gemma4-experts", "deepseek2-v3", "llama4",          "qwen3next",
        "lfm2",   "mamba",          "mamba2",       "bert-classifier", "nomic-bert-moe",
        "rwkv6",  "rwkv7",          "t5",           "deepseek2-old",   "qwen3next-early"};
    static const int64_t values[] = {0, 1, 2, 3, 7, 1024, INT32_MAX};
    struct test_rng rng = {5};
    int n_refused = 0;
    for (size_t i = 0; i < GGML_COUNTOF(names); i++) {
        json_t *fixture = seeded_fixture(names[i]);
        const char *path = seeded_gguf(fixture);
        struct gguf_context *file = gguf_init_from_file(path, (struct gguf_init_params){0});
        for (int64_t id = 0; id < gguf_get_n_kv(file); id++) {
            if (gguf_get_kv_type(file, id) != GGUF_TYPE_UINT32) continue;
            ggml_clear_error();
            if (runs_with(path, gguf_get_key(file, id), values[test_random_below(&rng, GGML_COUNTOF(values))]))
                continue;
            assert_true(strlen(ggml_last_error()->message) > 0);
            n_refused++;
        }
        gguf_free(file);
        json_decref(fixture);
    }
    assert_true(n_refused > 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shifting_keeps_the_result),
        cmocka_unit_test(rounded_weights_stay_close),
        cmocka_unit_test(a_wrong_size_runs_or_explains),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
