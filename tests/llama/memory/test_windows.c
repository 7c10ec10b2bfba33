/* Layers that hold only their windows give the bits of layers that hold everything, in bounded memory. */
#include <stdlib.h>
#include <string.h>

#include "context/context.h"
#include "support/seeded_model.h"

enum {
    N_SEQUENCES = 2,
    N_CTX = 8192,
    MAX_LENGTH = N_CTX / N_SEQUENCES,
    N_UBATCH = 64,
    ROW_SIZE = SEEDED_N_VOCAB * sizeof(float)
};

struct pair {
    struct llama_model *model;
    struct llama_context *bounded, *full;
    struct test_rng rng;
};

static struct llama_context *context_of(struct llama_model *model, bool swa_full, uint32_t n_ctx) {
    struct llama_context_params params = seeded_context_params();
    params.swa_full = swa_full;
    params.n_ctx = n_ctx;
    params.n_batch = MAX_LENGTH;
    params.n_ubatch = N_UBATCH;
    params.n_seq_max = N_SEQUENCES;
    return context_new(model, params);
}

static struct pair pair_new(const char *name, const char *key, int64_t width) {
    struct llama_model_kv_override overrides[2] = {{.tag = LLAMA_KV_OVERRIDE_TYPE_INT, .val_i64 = width}};
    snprintf(overrides[0].key, sizeof overrides[0].key, "%s", key);
    struct llama_model_params params = llama_model_default_params();
    params.kv_overrides = overrides;
    json_t *fixture = seeded_fixture(name);
    struct llama_model *model = llama_model_load_from_file(seeded_gguf(fixture), params);
    json_decref(fixture);
    assert_int_equal(llama_model_n_swa(model), width);
    return (struct pair){model, context_of(model, false, N_CTX), context_of(model, true, N_CTX), {7}};
}

static struct pair usual_pair(void) { return pair_new("gemma2", "gemma2.attention.sliding_window", 100); }

static void pair_free(struct pair *pair) {
    llama_free(pair->bounded);
    llama_free(pair->full);
    llama_model_free(pair->model);
}

static int32_t length_of(const struct pair *pair, llama_seq_id id) {
    return pair->full->memory.map.sequences[id].length;
}

static int64_t take_recomputed(struct llama_context *ctx) {
    const int64_t count = ctx->memory.n_recomputed;
    ctx->memory.n_recomputed = 0;
    return count;
}

/* A prompt asks only for its last token's logits, and a draft for all. */
static void extend(struct pair *pair, llama_seq_id id, int32_t count, bool is_prompt) {
    struct llama_batch batch = llama_batch_init(count, 0, 1);
    const llama_pos first = llama_memory_seq_pos_max(llama_get_memory(pair->full), id) + 1;
    for (int32_t i = 0; i < count; i++)
        batch_add(&batch, (llama_token)test_random_below(&pair->rng, SEEDED_N_VOCAB), first + i, id,
                  !is_prompt || i + 1 == count);
    assert_ok(llama_decode(pair->bounded, batch) == 0 && llama_decode(pair->full, batch) == 0);
    assert_memory_equal(llama_get_logits(pair->bounded), llama_get_logits(pair->full),
                        (size_t)(is_prompt ? 1 : count) * ROW_SIZE);
    llama_batch_free(batch);
}

static void cut(struct pair *pair, llama_seq_id id, int32_t length) {
    assert_ok(llama_memory_seq_rm(llama_get_memory(pair->bounded), id, length, -1));
    assert_ok(llama_memory_seq_rm(llama_get_memory(pair->full), id, length, -1));
}

static void copy(struct pair *pair, llama_seq_id to, int32_t length) {
    cut(pair, to, 0);
    llama_memory_seq_cp(llama_get_memory(pair->bounded), !to, to, 0, length);
    llama_memory_seq_cp(llama_get_memory(pair->full), !to, to, 0, length);
}

static void move_to_new_context(struct pair *pair) {
    const size_t size = llama_state_get_size(pair->bounded);
    uint8_t *bytes = malloc(size);
    assert_ok(llama_state_get_data(pair->bounded, bytes, size) == size);
    llama_free(pair->bounded);
    pair->bounded = context_of(pair->model, false, N_CTX);
    assert_ok(llama_state_set_data(pair->bounded, bytes, size) == size);
    free(bytes);
}

static void any_use_gives_the_same_bits(void **state) {
    (void)state;
    static const struct {
        const char *name, *key;
        int64_t width;
    } cases[] = {
        {"gemma2", "gemma2.attention.sliding_window", 300},
        {"gemma4", "gemma4.attention.sliding_window", 5},       /* blocks borrow caches */
        {"llama-window", "llama.attention.sliding_window", 64}, /* no block sees everything */
        {"llama4-chunks", "llama4.cria.chunk_length", 200},
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        struct pair pair = pair_new(cases[i].name, cases[i].key, cases[i].width);
        pair.rng = (struct test_rng){i};
        for (llama_seq_id id = 0; id < N_SEQUENCES; id++) extend(&pair, id, MAX_LENGTH - 1000, true);
        int64_t n_recomputed = 0;
        for (int step = 0; step < 40; step++) {
            const llama_seq_id id = (llama_seq_id)test_random_below(&pair.rng, N_SEQUENCES);
            const int32_t kind = (int32_t)test_random_below(&pair.rng, 6),
                          amount = 1 + (int32_t)test_random_below(&pair.rng, 400);
            if (kind == 0) cut(&pair, id, (int32_t)test_random_below(&pair.rng, length_of(&pair, id) + 1));
            if (kind == 1) copy(&pair, id, GGML_MAX(length_of(&pair, !id) - amount, 0));
            if (kind == 2) move_to_new_context(&pair);
            const int32_t count = GGML_MIN(kind == 3 ? amount : 1 + amount % 3, MAX_LENGTH - length_of(&pair, id));
            if (kind > 2 && count > 0) extend(&pair, id, count, kind == 3);
            n_recomputed += take_recomputed(pair.bounded);
        }
        assert_true(n_recomputed > 0);
        pair_free(&pair);
    }
}

static size_t size_of_pools(const struct llama_context *ctx) {
    const struct residents *pools = &ctx->memory.residents;
    size_t size = 0;
    for (size_t i = 0; i < pools->n_buffers; i++) size += ggml_backend_buffer_get_size(pools->buffers[i]);
    return size;
}

static void memory_and_states_do_not_grow_with_the_text(void **state) {
    (void)state;
    struct pair pair = pair_new("llama-window", "llama.attention.sliding_window", 64);
    struct llama_context *long_one = context_of(pair.model, false, 1 << 20);
    assert_int_equal(size_of_pools(long_one), size_of_pools(pair.bounded));
    assert_true(size_of_pools(pair.bounded) < size_of_pools(pair.full) / 3);
    llama_free(long_one);

    enum { HALF = MAX_LENGTH / 2 };
    extend(&pair, 0, HALF, true);
    const size_t half_size = llama_state_seq_get_size(pair.bounded, 0);
    extend(&pair, 0, HALF, true);
    assert_int_equal(llama_state_seq_get_size(pair.bounded, 0) - half_size,
                     HALF * (sizeof(llama_pos) + sizeof(llama_token)));
    assert_int_equal(take_recomputed(pair.bounded), 0);
    pair_free(&pair);
}

static void drafts_and_a_follow_up_recompute_nothing(void **state) {
    (void)state;
    enum { PROMPT = 700, DRAFT = 60, KEPT = 35 };
    struct pair pair = usual_pair();
    extend(&pair, 0, PROMPT, true);
    while (length_of(&pair, 0) + DRAFT < MAX_LENGTH) {
        extend(&pair, 0, DRAFT, false);
        cut(&pair, 0, length_of(&pair, 0) - DRAFT + KEPT);
    }
    cut(&pair, 0, length_of(&pair, 0) - 1);
    move_to_new_context(&pair);
    assert_int_equal(llama_memory_seq_n_ready(llama_get_memory(pair.bounded), 0), length_of(&pair, 0));

    cut(&pair, 0, 0);
    extend(&pair, 0, PROMPT, true);
    extend(&pair, 0, MAX_LENGTH - PROMPT, false);
    cut(&pair, 0, PROMPT + 2 * DRAFT);
    assert_in_range(llama_memory_seq_n_ready(llama_get_memory(pair.bounded), 0), PROMPT, PROMPT + 2 * DRAFT - 1);
    cut(&pair, 0, PROMPT - 3);
    extend(&pair, 0, 10, true);
    assert_int_equal(take_recomputed(pair.bounded), 0);
    pair_free(&pair);
}

static bool abort_soon(void *n_calls) { return --*(int *)n_calls < 0; }

static void an_aborted_recomputation_loses_nothing(void **state) {
    (void)state;
    struct pair pair = usual_pair();
    extend(&pair, 0, MAX_LENGTH, false);
    cut(&pair, 0, 500);
    int n_calls = 50;
    llama_set_abort_callback(pair.bounded, abort_soon, &n_calls);
    assert_int_equal(llama_decode(pair.bounded, llama_batch_get_one(&(llama_token){1}, 1)), 2);
    assert_in_range(llama_memory_seq_n_ready(llama_get_memory(pair.bounded), 0), 1, 499);
    llama_set_abort_callback(pair.bounded, NULL, NULL);
    extend(&pair, 0, 2, false);
    pair_free(&pair);
}

static void a_shifted_text_is_evaluated_again(void **state) {
    (void)state;
    enum { LENGTH = 600, KEPT = 70, DROPPED = 150 };
    struct pair pair = usual_pair();
    llama_token tokens[LENGTH];
    for (int32_t i = 0; i < LENGTH; i++) tokens[i] = (llama_token)test_random_below(&pair.rng, SEEDED_N_VOCAB);
    llama_memory_t memory = llama_get_memory(pair.bounded);
    assert_ok(llama_decode(pair.bounded, llama_batch_get_one(tokens, LENGTH)) == 0);
    llama_memory_seq_cp(memory, 0, 1, -1, -1);
    assert_ok(llama_memory_seq_rm(memory, 0, KEPT, KEPT + DROPPED));
    llama_memory_seq_add(memory, 0, KEPT + DROPPED, -1, -DROPPED);

    assert_ok(llama_decode(pair.full, llama_batch_get_one(tokens, LENGTH)) == 0);
    llama_memory_seq_cp(llama_get_memory(pair.full), 0, 1, -1, -1);
    assert_ok(llama_memory_seq_rm(llama_get_memory(pair.full), 0, KEPT, -1));
    assert_ok(llama_decode(pair.full, llama_batch_get_one(tokens + KEPT + DROPPED, LENGTH - KEPT - DROPPED)) == 0);
    extend(&pair, 0, 3, false);
    extend(&pair, 1, 3, false);
    pair_free(&pair);
}

static void what_needs_all_tokens_is_refused(void **state) {
    (void)state;
    struct pair pair = usual_pair();
    extend(&pair, 0, 20, true);
    llama_memory_seq_div(llama_get_memory(pair.bounded), 0, -1, -1, 2);
    assert_int_equal(llama_decode(pair.bounded, llama_batch_get_one(&(llama_token){1}, 1)), -3);
    assert_error(GGML_ERROR_UNSUPPORTED, "that needs swa_full");

    const char *path = test_scratch_path("state");
    assert_ok(llama_state_save_file(pair.full, path, NULL, 0));
    assert_false(llama_state_load_file(pair.bounded, path, NULL, 0, NULL));
    assert_error(GGML_ERROR_INVALID, "swa_full");
    extend(&pair, 0, 1, false);
    pair_free(&pair);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_use_gives_the_same_bits),
        cmocka_unit_test(memory_and_states_do_not_grow_with_the_text),
        cmocka_unit_test(drafts_and_a_follow_up_recompute_nothing),
        cmocka_unit_test(an_aborted_recomputation_loses_nothing),
        cmocka_unit_test(a_shifted_text_is_evaluated_again),
        cmocka_unit_test(what_needs_all_tokens_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
