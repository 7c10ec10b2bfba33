/* Whatever else a generator is doing, a request gets the tokens of a plain greedy loop in a context of its own. */
#include <stdlib.h>
#include <string.h>

#include "generation/generator.h"
#include "generation/kept.h"
#include "support/decoding.h"

enum { MAX_TOKENS = 512, N_REPLY = 20 };

static struct llama_model *model;
static struct llama_context *ctx;
static struct generator *generator;
static struct sampling_options greedy;
static struct generator_options options;

static int load(void **state) {
    (void)state;
    model = tiny_model_load(&(struct tiny_model){0});
    greedy = sampling_options_default();
    greedy.temperature = 0;
    greedy.ignore_eos = true;
    options = generator_options_default();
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
    assert_ok(generator = generator_create(ctx, &options));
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

static size_t reused_by(uint64_t seed, int32_t size) {
    struct generation *generation = submit(seed, size, 2);
    finish_all();
    const size_t n_reused = generation_output(generation)->n_reused;
    check_and_free(generation, seed, size, 2);
    return n_reused;
}

static void requests_that_arrive_together_share_their_start(void **state) {
    (void)state;
    start(1024, 4, 64);
    struct generation *generations[3];
    for (int i = 0; i < 3; i++) generations[i] = submit(7, 300 + i, 2);
    finish_all();
    for (int i = 1; i < 3; i++) assert_true(generation_output(generations[i])->n_reused > 300 - GGML_PAGE_SLOTS);
    for (int i = 0; i < 3; i++) check_and_free(generations[i], 7, 300 + i, 2);

    struct generation *afresh = try_submit(7, 300, (struct generation_request){.max_tokens = 2, .no_reuse = true});
    finish_all();
    assert_int_equal(generation_output(afresh)->n_reused, 0);
    check_and_free(afresh, 7, 300, 2);
}

static void a_long_prompt_does_not_stall_a_reply(void **state) {
    (void)state;
    start(1024, 2, 512);
    struct generation *reply = submit(1, 10, 100);
    assert_ok(generator_step(generator));
    struct generation *late = submit(2, 500, 1);
    while (generation_output(late)->state == GENERATION_UNFINISHED) assert_ok(generator_step(generator));
    assert_true(generation_output(reply)->tokens.size > 500 / 64);
    generation_free(reply);
    check_and_free(late, 2, 500, 1);
}

/* The first limit is below one state of 400 tokens. */
static void conversations_that_left_the_context_return_within_the_limit(void **state) {
    (void)state;
    static const struct { size_t limit, reused; } cases[] = {{50 << 10, 0}, {1 << 20, 400}};
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        start(512, 1, 256);
        struct archive *archive = &generator->workplace.slots.archive;
        archive->limit = cases[i].limit;
        for (int turn = 0; turn < 6; turn++) {
            assert_int_equal(reused_by(10 + turn % 3, turn < 3 ? 400 : 420), turn < 3 ? 0 : cases[i].reused);
            assert_true(archive->size <= archive->limit);
        }
    }
    struct archive *archive = &generator->workplace.slots.archive;
    generator_forget(generator);
    assert_int_equal(archive->size, 0);
    reused_by(20, 400);
    archive->limit = llama_state_seq_get_size(ctx, 0) * 5 / 2;
    for (uint64_t seed = 21; seed < 24; seed++) assert_int_equal(reused_by(seed, 400), 0);
    assert_int_equal(reused_by(22, 410), 400);
    assert_int_equal(reused_by(20, 410), 0); /* the oldest made way */
}

static void a_saved_slot_serves_another_generator(void **state) {
    (void)state;
    const char *path = test_scratch_path("slot");
    struct slot_report report;
    start(512, 2, 256);
    struct generation *generation = submit(3, 300, 2);
    assert_ok(generator_step(generator));
    const size_t slot = generation_output(generation)->slot;
    assert_false(generator_erase_slot(generator, slot, &report));
    assert_error(GGML_ERROR_CANCELLED, "in use");
    finish_all();
    generation_free(generation);
    assert_ok(generator_save_slot(generator, slot, path, &report));

    start(384, 2, 256);
    assert_int_equal(reused_by(4, 380), 0); /* which has to make room */
    assert_ok(generator_restore_slot(generator, 1, path, &report));
    assert_int_equal(report.n_tokens, 301);
    assert_false(generator_restore_slot(generator, 1, test_write_file("junk", "junk", 4), &report));
    assert_int_equal(reused_by(3, 320), 300);
    assert_false(generator_save_slot(generator, 2, path, &report));
    assert_error(GGML_ERROR_INVALID, "no slot 2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requests_that_outgrow_the_context_together_all_finish),
        cmocka_unit_test(any_schedule_gives_the_same_tokens),
        cmocka_unit_test(a_shared_start_is_evaluated_once),
        cmocka_unit_test(requests_that_arrive_together_share_their_start),
        cmocka_unit_test(a_long_prompt_does_not_stall_a_reply),
        cmocka_unit_test(conversations_that_left_the_context_return_within_the_limit),
        cmocka_unit_test(a_saved_slot_serves_another_generator),
        cmocka_unit_test(an_aborted_step_can_be_repeated),
        cmocka_unit_test(the_context_bounds_prompt_and_reply),
    };
    return cmocka_run_group_tests(tests, load, unload);
}
