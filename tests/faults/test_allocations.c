/* Each allocation of a job fails in turn. LeakSanitizer's run of this test shows that nothing leaks. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "support/matching.h"
#include "support/seeded_model.h"

enum { N_HELD = 70, N_BATCH = 24, MICRO_BATCH = 10, ROW_SIZE = SEEDED_N_VOCAB * sizeof(float) };

static atomic_long countdown; /* the allocation that takes it to zero fails */

static bool fails(void) {
    if (--countdown != 0) return false;
    errno = ENOMEM;
    return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,bugprone-macro-parentheses,performance-no-int-to-ptr)
#define WRAP(type, name, parameters, arguments, failure)                                                               \
    type __real_##name parameters;                                                                                     \
    type __wrap_##name parameters;                                                                                     \
    type __wrap_##name parameters { return fails() ? (failure) : __real_##name arguments; }

WRAP(void *, malloc, (size_t size), (size), NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NULL)
WRAP(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size), NULL)
WRAP(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), NULL)
WRAP(int, vasprintf, (char **text, const char *format, va_list list), (text, format, list), -1)
WRAP(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset),
     (at, size, access, flags, file, offset), MAP_FAILED)
WRAP(int, pthread_create, (pthread_t * thread, const pthread_attr_t *options, void *(*work)(void *), void *argument),
     (thread, options, work, argument), EAGAIN)
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*,bugprone-macro-parentheses,performance-no-int-to-ptr)

static long turn;
static bool was_hit;

static void arm(void) {
    ggml_clear_error();
    countdown = turn;
}

/* A job may also get by without the allocation. */
static bool disarm(bool ok) {
    was_hit = atomic_exchange(&countdown, 0) <= 0;
    if (!ok && (!was_hit || ggml_last_error()->kind != GGML_ERROR_NO_MEMORY))
        test_fail("allocation %ld: the error is '%s'", turn, ggml_last_error()->message);
    return ok;
}

#define FOR_EACH_ALLOCATION for (turn = 1, was_hit = true; was_hit || (assert_true(turn > 2), false); turn++)

static llama_token tokens[N_HELD + N_BATCH];

static struct llama_context_params small_params(void) {
    struct llama_context_params params = seeded_context_params();
    params.n_ubatch = MICRO_BATCH;
    params.n_threads = params.n_threads_batch = 2;
    return params;
}

static int32_t length_of(struct llama_context *ctx, llama_seq_id id) {
    return llama_memory_seq_pos_max(llama_get_memory(ctx), id) + 1;
}

/* Decodes what sequence 0 lacks of the first `end` tokens. */
static int32_t decode_to(struct llama_context *ctx, int32_t end) {
    return llama_decode(ctx, llama_batch_get_one(tokens + length_of(ctx, 0), end - length_of(ctx, 0)));
}

static void assert_ends_as(struct llama_context *ctx, struct llama_context *reference) {
    if (length_of(ctx, 0) < N_HELD + N_BATCH) assert_ok(decode_to(ctx, N_HELD + N_BATCH) == 0);
    assert_memory_equal(llama_get_logits_ith(ctx, -1), llama_get_logits_ith(reference, -1), ROW_SIZE);
}

static struct llama_context *context_after(struct llama_model *model, int32_t n_tokens) {
    struct llama_context *ctx = context_new(model, small_params());
    assert_ok(decode_to(ctx, n_tokens) == 0);
    return ctx;
}

static void loading(void **state) {
    json_t *fixture = seeded_fixture(*state);
    const char *path = seeded_gguf(fixture);
    json_decref(fixture);
    FOR_EACH_ALLOCATION {
        arm();
        struct llama_model *model = llama_model_load_from_file(path, llama_model_default_params());
        struct llama_context *ctx = model ? llama_init_from_model(model, small_params()) : NULL;
        if (disarm(ctx)) assert_ok(decode_to(ctx, 2) == 0);
        llama_free(ctx);
        llama_model_free(model);
    }
}

/* The batch starts in a shared page. */
static void decoding(void **state) {
    struct llama_model *model = seeded_model_load(*state);
    struct llama_context *reference = context_after(model, N_HELD + N_BATCH);
    FOR_EACH_ALLOCATION {
        struct llama_context *ctx = context_after(model, N_HELD);
        llama_memory_seq_cp(llama_get_memory(ctx), 0, 1, -1, -1);
        arm();
        const int32_t status = decode_to(ctx, N_HELD + N_BATCH);
        if (!disarm(status == 0)) {
            assert_int_equal(status, -2);
            assert_in_range(length_of(ctx, 0), N_HELD, N_HELD + N_BATCH - 1);
        }
        assert_int_equal(length_of(ctx, 1), N_HELD);
        assert_ends_as(ctx, reference);
        llama_memory_t memory = llama_get_memory(ctx);
        assert_ok(llama_memory_seq_rm(memory, -1, -1, -1));
        assert_int_equal(llama_memory_n_free_pages(memory), llama_memory_n_pages(memory));
        llama_free(ctx);
    }
    llama_free(reference);
    llama_model_free(model);
}

static void saving_and_restoring(void **state) {
    struct llama_model *model = seeded_model_load(*state);
    struct llama_context *reference = context_after(model, N_HELD + N_BATCH), *source = context_after(model, N_HELD);
    const char *path = test_scratch_path("state");
    FOR_EACH_ALLOCATION {
        struct llama_context *ctx = context_after(model, 5);
        size_t count;
        arm();
        const bool ok =
            llama_state_save_file(source, path, NULL, 0) && llama_state_load_file(ctx, path, NULL, 0, &count);
        assert_true(disarm(ok) ? length_of(ctx, 0) == N_HELD : length_of(ctx, 0) == 5 || length_of(ctx, 0) == 0);
        assert_ends_as(ctx, reference);
        llama_free(ctx);
    }
    llama_free(source);
    llama_free(reference);
    llama_model_free(model);
}

static void compiling_a_grammar(void **state) {
    (void)state;
    const struct llama_vocab *vocab = tiny_vocab();
    FOR_EACH_ALLOCATION {
        arm();
        struct llama_sampler *sampler = llama_sampler_init_grammar(
            vocab, "root ::= item (\",\" item){0,3}\nitem ::= [a-zé]+ | \"(\" root \")\"", "root");
        if (disarm(sampler)) assert_true(grammar_matches(sampler, "a,(b,c)", 7) && !grammar_matches(sampler, "a,", 2));
        llama_sampler_free(sampler);
    }
}

#define ON(test, fixture)                                                                                              \
    { #test " " fixture, test, .initial_state = (fixture) }
#define ON_EACH_KIND(test) ON(test, "qwen3moe"), ON(test, "gemma3"), ON(test, "qwen35")

int main(void) {
    for (size_t i = 0; i < GGML_COUNTOF(tokens); i++) tokens[i] = (llama_token)(i * i % SEEDED_N_VOCAB);
    const struct CMUnitTest tests[] = {
        ON(loading, "qwen35moe"),
        ON_EACH_KIND(decoding),
        ON_EACH_KIND(saving_and_restoring),
        cmocka_unit_test(compiling_a_grammar),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
