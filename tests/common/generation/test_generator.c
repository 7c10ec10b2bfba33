/* Whatever else a generator is doing, a request gets the tokens of a plain greedy loop in a context of its own. */
#include <stdlib.h>
#include <string.h>

#include "generation/generation.h"
#include "support/decoding.h"

enum { MAX_TOKENS = 512, N_REPLY = 20 };

static struct llama_model *model;
static struct llama_context *ctx;
static struct generator *generator;
static struct sampling_options greedy;

static int load(void **state) {
    (void)state;
    model = tiny_model_load(&(struct tiny_model){0});
    greedy = sampling_options_default();
    greedy.temperature = 0;
    greedy.ignore_eos = true;
    return 0;
}

static int unload(void **state) {
    (void)state;
    generator_free(generator);
    llama_free(ctx);
    llama_model_free(model);
    return 0;
}

static void start(uint32_t n_ctx, uint32_t n_seq_max, uint32_t n_batch) {
    generator_free(generator);
    llama_free(ctx);
    struct llama_context_params params = tiny_context_params();
    params.n_ctx = n_ctx;
    params.n_seq_max = n_seq_max;
    params.n_batch = params.n_ubatch = n_batch;
    ctx = context_new(model, params);
    assert_ok(generator = generator_create(ctx));
}

/* The prompts of one seed start alike. */
static struct generation *try_submit(uint64_t seed, int32_t size, struct generation_request request) {
    llama_token ids[MAX_TOKENS];
    random_tokens(seed, ids, size);
    request.prompt = &(struct tokens){.data = ids, .size = size};
    request.sampling = &greedy;
    return generator_submit(generator, &request);
}

static struct generation *submit(uint64_t seed, int32_t size, int32_t max_tokens) {
    struct generation *generation = try_submit(seed, size, (struct generation_request){.max_tokens = max_tokens});
    assert_ok(generation);
    return generation;
}

static void finish_all(void) {
    while (generator_is_busy(generator)) assert_ok(generator_step(generator));
}

static void check_and_free(struct generation *generation, uint64_t seed, int32_t size, size_t n_reply) {
    const struct tokens *got = &generation_output(generation)->tokens;
    assert_int_equal(got->size, n_reply);
    llama_token ids[MAX_TOKENS];
    random_tokens(seed, ids, size);
    memcpy(ids + size, got->data, n_reply * sizeof *ids);
    tiny_logits *logits = logits_of(model, tiny_context_params(), ids, size + (int32_t)n_reply);
    for (size_t i = 0; i < n_reply; i++) {
        const float *row = logits[size - 1 + i];
        for (int token = 0; token < TINY_N_VOCAB; token++) {
            if (token == TINY_EOS || row[token] <= row[got->data[i]]) continue;
            test_fail("seed %d, token %zu: got %d, but %d is likelier", (int)seed, i, got->data[i], token);
        }
    }
    free(logits);
    generation_free(generation);
}

static void requests_that_outgrow_the_context_together_all_finish(void **state) {
    (void)state;
    start(512, 4, 64);
    struct generation *generations[4];
    for (int i = 0; i < 4; i++) generations[i] = submit(i, 100, 200);
    finish_all();
    for (int i = 0; i < 4; i++) check_and_free(generations[i], i, 100, 200);
}

static void any_schedule_gives_the_same_tokens(void **state) {
    (void)state;
    enum { N_REQUESTS = 6 };
    for (uint64_t round = 0; round < 8; round++) {
        struct test_rng rng = {round};
        start(192 + 64 * test_random_below(&rng, 4), 1 + test_random_below(&rng, 4), 4 + test_random_below(&rng, 80));
        struct generation *generations[N_REQUESTS];
        int32_t sizes[N_REQUESTS];
        for (int i = 0; i < N_REQUESTS; i++) {
            sizes[i] = 1 + (int32_t)test_random_below(&rng, 150);
            generations[i] = submit(i % 2, sizes[i], N_REPLY);
            struct generation *abandoned = submit(i % 3, 70, N_REPLY);
            for (size_t n = test_random_below(&rng, 30); n > 0; n--) assert_ok(generator_step(generator));
            generation_free(abandoned);
        }
        finish_all();
        for (int i = 0; i < N_REQUESTS; i++) check_and_free(generations[i], i % 2, sizes[i], N_REPLY);
    }
}

static void a_shared_start_is_evaluated_once(void **state) {
    (void)state;
    static const int32_t sizes[] = {100, 130, 130, 40}, reused[] = {0, 100, 129, 39};
    start(512, 2, 64);
    for (size_t i = 0; i < GGML_COUNTOF(sizes); i++) {
        struct generation *generation = submit(7, sizes[i], 1);
        finish_all();
        assert_int_equal(generation_output(generation)->n_reused, reused[i]);
        check_and_free(generation, 7, sizes[i], 1);
    }
}

static bool always(void *unused) { return !unused; }

static void an_aborted_step_can_be_repeated(void **state) {
    (void)state;
    start(256, 1, 16);
    struct generation *generation = submit(1, 40, N_REPLY);
    while (generator_is_busy(generator)) {
        llama_set_abort_callback(ctx, always, NULL);
        assert_false(generator_step(generator));
        llama_set_abort_callback(ctx, NULL, NULL);
        assert_ok(generator_step(generator));
    }
    check_and_free(generation, 1, 40, N_REPLY);
}

static void the_context_bounds_prompt_and_reply(void **state) {
    (void)state;
    start(128, 1, 64);
    assert_null(try_submit(1, 129, (struct generation_request){0}));
    assert_error(GGML_ERROR_LIMIT, "129 tokens, but the context holds 128");
    assert_null(try_submit(1, 0, (struct generation_request){0}));
    assert_error(GGML_ERROR_INVALID, "empty");

    struct generation *generation = submit(1, 120, -1);
    finish_all();
    assert_int_equal(generation_output(generation)->state, GENERATION_CONTEXT_FULL);
    check_and_free(generation, 1, 120, 9);

    generation = try_submit(1, 120, (struct generation_request){.max_tokens = 300, .context_shift = true});
    finish_all();
    assert_int_equal(generation_output(generation)->state, GENERATION_MAX_TOKENS);
    generation_free(generation);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requests_that_outgrow_the_context_together_all_finish),
        cmocka_unit_test(any_schedule_gives_the_same_tokens),
        cmocka_unit_test(a_shared_start_is_evaluated_once),
        cmocka_unit_test(an_aborted_step_can_be_repeated),
        cmocka_unit_test(the_context_bounds_prompt_and_reply),
    };
    return cmocka_run_group_tests(tests, load, unload);
}
