/* Recurrent models can be cut, copied and saved like any other, and give the same bits afterwards. */
#include <stdlib.h>

#include "context/context.h"
#include "support/seeded_model.h"

enum { N_SEQUENCES = 3, MAX_LENGTH = 150, N_STEPS = 60, ROW_SIZE = SEEDED_N_VOCAB * sizeof(float) };

struct history {
    llama_token tokens[MAX_LENGTH];
    int32_t length;
};

static void assert_as_if_fresh(struct llama_context *fresh, struct history *history, const float *logits) {
    llama_memory_clear(llama_get_memory(fresh), false);
    assert_ok(llama_decode(fresh, llama_batch_get_one(history->tokens, history->length)) == 0);
    assert_memory_equal(logits, llama_get_logits_ith(fresh, -1), ROW_SIZE);
}

static void extend(struct llama_batch *batch, llama_seq_id id, struct history *history, int32_t count,
                   struct test_rng *rng) {
    for (int32_t i = 0; i < count; i++, history->length++) {
        history->tokens[history->length] = (llama_token)test_random_below(rng, 3); /* so that sequences often agree */
        batch_add(batch, history->tokens[history->length], history->length, id, i + 1 == count);
    }
}

static void decode_some(struct llama_context *ctx, struct llama_context *fresh, struct history *histories,
                        struct test_rng *rng) {
    struct llama_batch batch = llama_batch_init(N_SEQUENCES * MAX_LENGTH, 0, 1);
    int32_t ends[N_SEQUENCES];
    for (llama_seq_id id = 0; id < N_SEQUENCES; id++) {
        static const int32_t counts[] = {0, 1, 1, 1, 3, 40};
        const int32_t wanted = counts[test_random_below(rng, GGML_COUNTOF(counts))];
        const int32_t count = GGML_MIN(wanted, MAX_LENGTH - histories[id].length);
        extend(&batch, id, &histories[id], count, rng);
        ends[id] = count ? batch.n_tokens : 0;
    }
    assert_ok(batch.n_tokens == 0 || llama_decode(ctx, batch) == 0);
    for (llama_seq_id id = 0; id < N_SEQUENCES; id++) {
        if (ends[id]) assert_as_if_fresh(fresh, &histories[id], llama_get_logits_ith(ctx, ends[id] - 1));
    }
    llama_batch_free(batch);
}

static void copy_through_state(struct llama_context *ctx, llama_seq_id from, struct llama_context *target,
                               llama_seq_id to) {
    const size_t size = llama_state_seq_get_size(ctx, from);
    uint8_t *bytes = malloc(size);
    assert_ok(llama_state_seq_get_data(ctx, bytes, size, from) == size &&
              llama_state_seq_set_data(target, bytes, size, to) == size);
    free(bytes);
}

static void edit(struct llama_context *ctx, struct history *histories, struct test_rng *rng) {
    const llama_seq_id id = (llama_seq_id)test_random_below(rng, N_SEQUENCES), other = (id + 1) % N_SEQUENCES;
    const size_t kind = test_random_below(rng, 4);
    if (kind < 2) {
        histories[id].length = (int32_t)test_random_below(rng, histories[id].length + 1);
        assert_ok(llama_memory_seq_rm(llama_get_memory(ctx), id, histories[id].length, -1));
        return;
    }
    histories[id] = histories[other];
    if (kind == 2) llama_memory_seq_cp(llama_get_memory(ctx), other, id, -1, -1);
    if (kind == 3) copy_through_state(ctx, other, ctx, id);
}

static void edits_change_no_bit(void **state) {
    (void)state;
    static const char *const names[] = {"qwen35", "mamba2-groups", "lfm2"};
    for (size_t i = 0; i < GGML_COUNTOF(names); i++) {
        struct llama_model *model = seeded_model_load(names[i]);
        struct llama_context_params params = seeded_context_params();
        struct llama_context *fresh = context_new(model, params);
        params.n_seq_max = N_SEQUENCES;
        params.n_ubatch = 7 << 2 * i;
        struct llama_context *ctx = context_new(model, params);
        struct history histories[N_SEQUENCES] = {0};
        struct test_rng rng = {i + 1};
        for (int step = 0; step < N_STEPS; step++) {
            if (step % 2) edit(ctx, histories, &rng);
            decode_some(ctx, fresh, histories, &rng);
        }
        assert_true(ctx->memory.n_recomputed > 0);
        llama_free(ctx);
        llama_free(fresh);
        llama_model_free(model);
    }
}

static void decode_run(struct llama_context *ctx, llama_token token, int32_t count) {
    llama_token tokens[MAX_LENGTH];
    for (int32_t i = 0; i < count; i++) tokens[i] = token;
    assert_ok(llama_decode(ctx, llama_batch_get_one(tokens, count)) == 0);
}

/* Each turn drops the reply, and the three tokens that opened it, as a template does with earlier reasoning. */
static void a_chat_recomputes_only_near_the_change(void **state) {
    (void)state;
    enum { TURN = 80, OPENING = 3, REPLY = 30 };
    struct llama_model *model = seeded_model_load("qwen35");
    struct llama_context_params params = seeded_context_params();
    params.n_seq_max = 1;
    struct llama_context *ctx = context_new(model, params), *restored = context_new(model, params);
    assert_true(llama_model_is_hybrid(model) && !llama_model_is_recurrent(model));
    for (int turn = 1; turn <= 5; turn++) {
        assert_ok(llama_memory_seq_rm(llama_get_memory(ctx), 0, (turn - 1) * TURN, -1));
        ctx->memory.n_recomputed = 0;
        decode_run(ctx, turn, TURN + OPENING);
        for (int i = 0; i < REPLY; i++) decode_run(ctx, 9, 1);
        assert_in_range(ctx->memory.n_recomputed, turn > 1, 16);
    }
    copy_through_state(ctx, 0, restored, 0);
    decode_run(ctx, 7, 1);
    decode_run(restored, 7, 1);
    assert_memory_equal(llama_get_logits(restored), llama_get_logits(ctx), ROW_SIZE);
    assert_int_equal(restored->memory.n_recomputed, 0);
    llama_free(restored);
    llama_free(ctx);
    llama_model_free(model);
}

static void what_cannot_be_recomputed_is_refused(void **state) {
    (void)state;
    struct llama_model *model = seeded_model_load("mamba");
    struct llama_context *ctx = context_new(model, seeded_context_params());
    llama_memory_t memory = llama_get_memory(ctx);
    float embeddings[4 * 32] = {1};
    assert_true(llama_model_is_recurrent(model) && !llama_memory_can_shift(memory));
    assert_ok(llama_decode(ctx, (struct llama_batch){.n_tokens = 4, .embd = embeddings}) == 0);
    decode_run(ctx, 1, 5);

    assert_false(llama_memory_seq_rm(memory, 0, 5, 6));
    assert_error(GGML_ERROR_UNSUPPORTED, "only the end");
    assert_ok(llama_memory_seq_rm(memory, 0, 6, -1));
    decode_run(ctx, 1, 1);
    assert_ok(llama_memory_seq_rm(memory, 0, 2, -1));
    assert_int_equal(llama_decode(ctx, llama_batch_get_one(&(llama_token){1}, 1)), -1);
    assert_error(GGML_ERROR_UNSUPPORTED, "embeddings cannot be evaluated again");
    llama_free(ctx);
    llama_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_change_no_bit),
        cmocka_unit_test(a_chat_recomputes_only_near_the_change),
        cmocka_unit_test(what_cannot_be_recomputed_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
