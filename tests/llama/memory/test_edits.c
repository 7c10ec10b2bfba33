/* Editing the memory. In a model of one block a key depends only on its token and position, so after any edit the
 * next logits must equal those of a fresh context given the surviving tokens at their positions. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/decoding.h"

enum { N_TOKENS = 150, PROBE = 7 };

static struct llama_model *model;
static llama_token tokens[N_TOKENS];

static int set_up(void **state) {
    (void)state;
    model = tiny_model_load(&(struct tiny_model){.n_blocks = 1});
    random_tokens(5, tokens, N_TOKENS);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    llama_model_free(model);
    return 0;
}

static struct llama_context_params exact_params(void) {
    struct llama_context_params params = tiny_context_params();
    params.type_k = params.type_v = GGML_TYPE_F32;
    return params;
}

static struct llama_context *filled_context(void) {
    struct llama_context *ctx = context_new(model, exact_params());
    decode_tokens(ctx, 0, tokens, N_TOKENS, NULL);
    return ctx;
}

static int32_t pages_in_use(llama_memory_t memory) {
    return llama_memory_n_pages(memory) - llama_memory_n_free_pages(memory);
}

/* Checks that the sequence holds `held` at positions from 0, and leaves it so. */
static void assert_holds(struct llama_context *ctx, llama_seq_id sequence, const llama_token *held, int32_t count,
                         double tolerance) {
    llama_token all[2 * N_TOKENS + 1];
    memcpy(all, held, count * sizeof *all);
    all[count] = PROBE;
    tiny_logits got, *want = logits_of(model, exact_params(), all, count + 1);
    assert_int_equal(llama_memory_seq_pos_max(llama_get_memory(ctx), sequence), count - 1);
    decode_tokens(ctx, sequence, all + count, 1, &got);
    const double error = relative_error(got, want[count], TINY_N_VOCAB);
    if (!(error <= tolerance)) test_fail("sequence %d of %d tokens is off by %g", sequence, count, error);
    assert_true(llama_memory_seq_rm(llama_get_memory(ctx), sequence, count, -1));
    free(want);
}

static void a_copy_shares_pages_until_it_writes(void **state) {
    (void)state;
    struct llama_context *ctx = filled_context();
    llama_memory_t memory = llama_get_memory(ctx);
    llama_memory_seq_cp(memory, 0, 1, -1, 100);
    assert_int_equal(pages_in_use(memory), 3);
    assert_holds(ctx, 1, tokens, 100, 0);
    assert_int_equal(pages_in_use(memory), 4);
    assert_holds(ctx, 0, tokens, N_TOKENS, 0);

    llama_memory_seq_keep(memory, 1);
    assert_int_equal(pages_in_use(memory), 2);
    assert_int_equal(llama_memory_seq_pos_min(memory, 0), -1);
    llama_memory_clear(memory, true);
    assert_int_equal(pages_in_use(memory), 0);
    assert_holds(ctx, 1, tokens, 0, 0);
    llama_free(ctx);
}

static void a_range_is_copied_into_another_sequence(void **state) {
    (void)state;
    struct llama_context *ctx = filled_context();
    llama_token mixed[N_TOKENS];
    random_tokens(6, mixed, 40);
    memcpy(mixed + 40, tokens + 40, 80 * sizeof *mixed);
    decode_tokens(ctx, 2, mixed, 40, NULL);
    llama_memory_seq_cp(llama_get_memory(ctx), 0, 2, 40, 120);
    assert_holds(ctx, 2, mixed, 120, 0);
    llama_free(ctx);
}

static void dividing_undoes_spreading(void **state) {
    (void)state;
    struct llama_context *ctx = filled_context();
    llama_memory_t memory = llama_get_memory(ctx);
    for (llama_pos p = N_TOKENS - 1; p > 0; p--) llama_memory_seq_add(memory, 0, p, p + 1, 2 * p);
    assert_int_equal(llama_memory_seq_pos_max(memory, 0), 3 * (N_TOKENS - 1));
    llama_memory_seq_div(memory, 0, -1, -1, 3);
    assert_holds(ctx, 0, tokens, N_TOKENS, 1e-4);
    llama_free(ctx);
}

static void tokens_shifted_below_zero_go(void **state) {
    (void)state;
    struct llama_context *ctx = filled_context();
    llama_memory_seq_add(llama_get_memory(ctx), 0, -1, -1, -70);
    assert_holds(ctx, 0, tokens + 70, N_TOKENS - 70, 1e-4);
    llama_free(ctx);
}

static void a_refused_edit_fails_the_next_decode_once(void **state) {
    (void)state;
    struct llama_context *ctx = filled_context();
    assert_false(llama_memory_seq_rm(llama_get_memory(ctx), 9, 0, 1));
    assert_error(GGML_ERROR_INVALID, "there is no sequence 9");
    llama_memory_seq_div(llama_get_memory(ctx), 0, -1, -1, 0);
    assert_int_equal(llama_decode(ctx, llama_batch_get_one(tokens, 1)), -3);
    assert_error(GGML_ERROR_INVALID, "llama_memory_seq_div: cannot divide by 0");
    assert_holds(ctx, 0, tokens, N_TOKENS, 0);
    llama_free(ctx);
}

struct shadow {
    llama_token tokens[2 * N_TOKENS];
    int32_t count;
};

static void random_edit(struct test_rng *rng, struct llama_context *ctx, struct shadow *shadows) {
    llama_memory_t memory = llama_get_memory(ctx);
    const llama_seq_id id = (llama_seq_id)test_random_below(rng, 3), other = (id + 1) % 3;
    struct shadow *shadow = &shadows[id];
    const int32_t begin = (int32_t)test_random_below(rng, shadow->count + 1);
    const int32_t size = (int32_t)test_random_below(rng, shadow->count - begin + 1);
    const size_t kind = test_random_below(rng, 4);
    if (kind == 0) {
        assert_true(llama_memory_seq_rm(memory, id, begin, begin + size));
        llama_memory_seq_add(memory, id, begin + size, -1, -size);
        shadow->count -= size;
        memmove(shadow->tokens + begin, shadow->tokens + begin + size, (shadow->count - begin) * sizeof(llama_token));
    } else if (kind == 1) {
        assert_true(llama_memory_seq_rm(memory, other, -1, -1));
        llama_memory_seq_cp(memory, id, other, 0, begin + size);
        shadows[other] = *shadow;
        shadows[other].count = begin + size;
    } else if (shadow->count < N_TOKENS) {
        const int32_t added = 1 + (int32_t)test_random_below(rng, 90);
        random_tokens(test_random(rng), shadow->tokens + shadow->count, added);
        decode_tokens(ctx, id, shadow->tokens + shadow->count, added, NULL);
        shadow->count += added;
    }
}

static void random_edits_match_a_list_of_tokens(void **state) {
    (void)state;
    struct test_rng rng = {11};
    struct shadow shadows[3] = {0};
    struct llama_context *ctx = context_new(model, exact_params());
    for (int step = 0; step < 200; step++) {
        random_edit(&rng, ctx, shadows);
        assert_holds(ctx, step % 3, shadows[step % 3].tokens, shadows[step % 3].count, 1e-4);
    }
    assert_true(llama_memory_seq_rm(llama_get_memory(ctx), -1, -1, -1));
    assert_int_equal(pages_in_use(llama_get_memory(ctx)), 0);
    llama_free(ctx);
}

static void a_quantized_cache_shifts_for_500_tokens(void **state) {
    (void)state;
    static const enum ggml_type types[] = {GGML_TYPE_Q4_0, GGML_TYPE_Q8_0};
    for (size_t i = 0; i < GGML_COUNTOF(types); i++) {
        struct llama_context_params params = tiny_context_params();
        params.n_ctx = 128;
        params.n_seq_max = 1;
        params.type_k = params.type_v = types[i];
        struct llama_context *ctx = context_new(model, params);
        llama_memory_t memory = llama_get_memory(ctx);
        for (int step = 0; step < 500; step++) {
            if (llama_memory_seq_pos_max(memory, 0) == 127) {
                assert_true(llama_memory_seq_rm(memory, 0, 4, 66));
                llama_memory_seq_add(memory, 0, 66, -1, -62);
            }
            tiny_logits logits;
            decode_tokens(ctx, 0, &tokens[step % N_TOKENS], 1, &logits);
            for (int id = 0; id < TINY_N_VOCAB; id++) assert_true(isfinite(logits[id]));
        }
        llama_free(ctx);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_shares_pages_until_it_writes),
        cmocka_unit_test(a_range_is_copied_into_another_sequence),
        cmocka_unit_test(dividing_undoes_spreading),
        cmocka_unit_test(tokens_shifted_below_zero_go),
        cmocka_unit_test(a_refused_edit_fails_the_next_decode_once),
        cmocka_unit_test(random_edits_match_a_list_of_tokens),
        cmocka_unit_test(a_quantized_cache_shifts_for_500_tokens),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
