/* A token's logits depend on the model, its settings and the tokens before it, and on nothing else. */
#include <stdlib.h>
#include <string.h>

#include "support/decoding.h"

/* Past the first block of attention, so that blocks are merged and threads share them. */
enum { N_TOKENS = 280, N_SEQUENCES = 4 };

struct subject {
    const char *name;
    struct tiny_model model;
    enum ggml_type cache;
};

static const struct subject subjects[] = {
    {"f32 gpt2", {.arch = "gpt2"}, GGML_TYPE_F32},
    {"f16 qwen2", {.arch = "qwen2", .type = GGML_TYPE_F16}, GGML_TYPE_F16},
    {"bf16 llama", {.type = GGML_TYPE_BF16}, GGML_TYPE_F16},
    {"q4_0 qwen3 with a q8_0 cache", {.arch = "qwen3", .type = GGML_TYPE_Q4_0}, GGML_TYPE_Q8_0},
    {"q8_0 experts with a q4_0 cache", {.arch = "qwen3moe", .type = GGML_TYPE_Q8_0}, GGML_TYPE_Q4_0},
    {"q4_K llama", {.type = GGML_TYPE_Q4_K}, GGML_TYPE_F16},
};

struct trial {
    const char *path;
    struct llama_model *model;
    struct llama_context_params params;
    llama_token tokens[N_TOKENS];
    tiny_logits *expected;
};

static void check_alone(const struct trial *trial, struct llama_model *model, struct llama_context_params params,
                        int32_t count) {
    struct llama_context *ctx = context_new(model, params);
    assert_continues(ctx, 0, trial->tokens, count, trial->expected);
    llama_free(ctx);
}

static void check_micro_batches(const struct trial *trial) {
    static const uint32_t sizes[] = {1, 7};
    struct llama_context_params params = trial->params;
    for (size_t i = 0; i < GGML_COUNTOF(sizes); i++) {
        params.n_ubatch = sizes[i];
        check_alone(trial, trial->model, params, N_TOKENS);
    }
}

static void check_threads(const struct trial *trial) {
    enum { PROMPT = N_TOKENS - 2 };
    for (int32_t n_threads = 2; n_threads <= 4; n_threads++) {
        struct llama_context *ctx = context_new(trial->model, trial->params);
        llama_set_n_threads(ctx, n_threads, n_threads);
        assert_continues(ctx, 0, trial->tokens, PROMPT, trial->expected);
        for (int32_t i = PROMPT; i < N_TOKENS; i++) assert_continues(ctx, 0, trial->tokens + i, 1, trial->expected + i);
        llama_free(ctx);
    }
}

static void check_without_repacking(const struct trial *trial) {
    struct llama_model_params loading = llama_model_default_params();
    loading.use_extra_bufts = false;
    for (int mapped = 0; mapped < 2; mapped++) {
        loading.use_mmap = mapped;
        struct llama_model *model = llama_model_load_from_file(trial->path, loading);
        assert_ok(model);
        struct llama_context_params params = trial->params;
        params.n_ubatch = mapped ? 32 : 1;
        check_alone(trial, model, params, mapped ? 40 : 4);
        llama_model_free(model);
    }
}

/* Sequence 0 gets its tokens at random places among the others', so its pages are scattered too. */
static void check_among_others(const struct trial *trial) {
    enum { BATCH = 50 };
    struct test_rng rng = {3};
    struct llama_context *ctx = context_new(trial->model, trial->params);
    struct llama_batch batch = llama_batch_init(BATCH, 0, 1);
    llama_pos next[N_SEQUENCES] = {0};
    while (next[0] < N_TOKENS) {
        const llama_pos first = next[0];
        const int32_t size = 1 + (int32_t)test_random_below(&rng, BATCH);
        for (batch.n_tokens = 0; batch.n_tokens < size && next[0] < N_TOKENS;) {
            const llama_seq_id id = (llama_seq_id)test_random_below(&rng, 2 * N_SEQUENCES);
            if (id >= N_SEQUENCES || id == 0) {
                batch_add(&batch, trial->tokens[next[0]], next[0], 0, true);
                next[0]++;
            } else {
                batch_add(&batch, (llama_token)test_random_below(&rng, TINY_N_VOCAB), next[id]++, id, false);
            }
        }
        assert_ok(llama_decode(ctx, batch) == 0);
        if (next[0] == first) continue;
        assert_memory_equal(llama_get_logits(ctx), trial->expected[first], (next[0] - first) * sizeof(tiny_logits));
    }
    llama_batch_free(batch);
    llama_free(ctx);
}

static void logits_never_change(void **state) {
    const struct subject *subject = *state;
    struct trial trial = {.path = tiny_model_write(&subject->model, "subject.gguf"), .params = tiny_context_params()};
    trial.model = llama_model_load_from_file(trial.path, llama_model_default_params());
    assert_ok(trial.model);
    trial.params.type_k = trial.params.type_v = subject->cache;
    random_tokens(2, trial.tokens, N_TOKENS);
    trial.expected = logits_of(trial.model, trial.params, trial.tokens, N_TOKENS);

    check_micro_batches(&trial);
    check_threads(&trial);
    check_without_repacking(&trial);
    check_among_others(&trial);
    free(trial.expected);
    llama_model_free(trial.model);
}

int main(void) {
    struct CMUnitTest tests[GGML_COUNTOF(subjects)];
    for (size_t i = 0; i < GGML_COUNTOF(subjects); i++) {
        tests[i] = (struct CMUnitTest){subjects[i].name, logits_never_change, .initial_state = (void *)&subjects[i]};
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
