/* Contexts and batches: their parameters, outputs and refusals. */
#include <stdlib.h>
#include <string.h>

#include "support/decoding.h"

enum { N_TOKENS = 200 };

static struct llama_model *model;
static llama_token tokens[N_TOKENS];
static tiny_logits *expected;

static int set_up(void **state) {
    (void)state;
    model = tiny_model_load(&(struct tiny_model){0});
    random_tokens(1, tokens, N_TOKENS);
    expected = logits_of(model, tiny_context_params(), tokens, N_TOKENS);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    free(expected);
    llama_model_free(model);
    return 0;
}

static llama_pos last_position(struct llama_context *ctx, llama_seq_id sequence) {
    return llama_memory_seq_pos_max(llama_get_memory(ctx), sequence);
}

static void sizes_are_rounded_and_clamped(void **state) {
    (void)state;
    struct llama_context_params params = tiny_context_params();
    params.n_ctx = 100;
    struct llama_context *ctx = context_new(model, params);
    assert_int_equal(llama_n_ctx(ctx), 128);
    assert_int_equal(llama_n_batch(ctx), 128);
    assert_int_equal(llama_n_ubatch(ctx), 128);
    llama_free(ctx);

    params.n_ctx = 0;
    ctx = context_new(model, params);
    assert_int_equal(llama_n_ctx(ctx), llama_model_n_ctx_train(model));
    llama_free(ctx);
}

static void impossible_parameters_are_refused(void **state) {
    (void)state;
#define REFUSED(field, value, kind, message)                                                                           \
    do {                                                                                                               \
        struct llama_context_params params = tiny_context_params();                                                    \
        params.field = value;                                                                                          \
        assert_null(llama_init_from_model(model, params));                                                             \
        assert_error(GGML_ERROR_##kind, message);                                                                      \
    } while (0)
    REFUSED(n_ctx, UINT32_MAX, LIMIT, "over the limit");
    REFUSED(n_seq_max, 257, LIMIT, "257 sequences");
    REFUSED(n_batch, 0, INVALID, "n_batch");
    REFUSED(type_k, GGML_TYPE_Q4_K, UNSUPPORTED, "keys can be cached as");
    REFUSED(type_v, GGML_TYPE_I32, UNSUPPORTED, "values can be cached as");
    REFUSED(rope_freq_base, -1, INVALID, "must be positive");
    REFUSED(rope_scaling_type, 9, INVALID, "no RoPE scaling type");
    REFUSED(ctx_type, LLAMA_CONTEXT_TYPE_MTP, UNSUPPORTED, "multi-token prediction");
}

static void outputs_follow_the_tokens_that_ask(void **state) {
    (void)state;
    struct llama_context_params params = tiny_context_params();
    params.n_ubatch = 4;
    struct llama_context *ctx = context_new(model, params);
    assert_null(llama_get_logits(ctx));
    struct llama_batch batch = llama_batch_init(20, 0, 1);
    for (int32_t i = 0; i < 20; i++) batch_add(&batch, tokens[i], i, 0, i == 2 || i == 3 || i == 17);
    assert_int_equal(llama_decode(ctx, batch), 0);

    assert_memory_equal(llama_get_logits(ctx), expected[2], 2 * sizeof *expected);
    assert_memory_equal(llama_get_logits_ith(ctx, 17), expected[17], sizeof *expected);
    assert_memory_equal(llama_get_logits_ith(ctx, -2), expected[3], sizeof *expected);
    static const int32_t absent[] = {4, 20, -4};
    for (size_t i = 0; i < GGML_COUNTOF(absent); i++) {
        assert_null(llama_get_logits_ith(ctx, absent[i]));
        assert_error(GGML_ERROR_INVALID, "there is no output");
    }
    assert_int_equal(llama_decode(ctx, llama_batch_get_one(tokens + 20, 5)), 0);
    assert_memory_equal(llama_get_logits(ctx), expected[24], sizeof *expected);
    assert_int_equal(llama_perf_context(ctx).n_p_eval, 25);
    llama_batch_free(batch);
    llama_free(ctx);
}

static void an_invalid_batch_changes_nothing(void **state) {
    (void)state;
    static const struct {
        llama_token token;
        llama_pos position;
        llama_seq_id sequence;
        const char *message;
    } cases[] = {
        {TINY_N_VOCAB, 6, 0, "token 1 of the batch: id 320 is outside the vocabulary"},
        {-1, 6, 0, "id -1 is outside"},
        {5, 7, 0, "sequence 0 continues at position 6, not 7"},
        {5, 5, 0, "sequence 0 continues at position 6, not 5"},
        {5, -1, 1, "position -1 is outside"},
        {5, 0, 4, "there is no sequence 4"},
    };
    struct llama_context *ctx = context_new(model, tiny_context_params());
    decode_tokens(ctx, 0, tokens, 5, NULL);
    struct llama_batch batch = llama_batch_init(2, 0, 1);
    assert_int_equal(llama_decode(ctx, batch), -1);
    assert_error(GGML_ERROR_INVALID, "the batch is empty");
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        batch.n_tokens = 0;
        batch_add(&batch, tokens[5], 5, 0, true);
        batch_add(&batch, cases[i].token, cases[i].position, cases[i].sequence, true);
        assert_int_equal(llama_decode(ctx, batch), -1);
        assert_error(GGML_ERROR_INVALID, cases[i].message);
    }
    assert_continues(ctx, 0, tokens + 5, 3, expected + 5);
    llama_batch_free(batch);
    llama_free(ctx);
}

static void a_full_context_refuses_and_keeps_its_tokens(void **state) {
    (void)state;
    struct llama_context_params params = tiny_context_params();
    params.n_ctx = 128;
    params.n_seq_max = 1;
    struct llama_context *ctx = context_new(model, params);
    assert_int_equal(llama_decode(ctx, llama_batch_get_one(tokens, 129)), -1);
    assert_error(GGML_ERROR_INVALID, "the batch has 129 tokens, but n_batch is 128");
    decode_tokens(ctx, 0, tokens, 100, NULL);
    assert_int_equal(llama_decode(ctx, llama_batch_get_one(tokens + 100, 29)), 1);
    assert_error(GGML_ERROR_LIMIT, "would have 129 tokens, but the context holds 128");
    assert_continues(ctx, 0, tokens + 100, 28, expected + 100);
    llama_free(ctx);
}

static void learned_positions_end_with_their_table(void **state) {
    (void)state;
    struct llama_model *gpt2 = tiny_model_load(&(struct tiny_model){.arch = "gpt2", .n_ctx_train = 16});
    struct llama_context *ctx = context_new(gpt2, tiny_context_params());
    assert_int_equal(llama_decode(ctx, llama_batch_get_one(tokens, 17)), -1);
    assert_error(GGML_ERROR_INVALID, "position 16 is outside the model's 16 positions");
    assert_false(llama_memory_can_shift(llama_get_memory(ctx)));
    llama_free(ctx);
    llama_model_free(gpt2);
}

static bool abort_after_16_tokens(void *ctx) { return last_position(ctx, 0) >= 16; }

static void an_abort_keeps_the_finished_micro_batches(void **state) {
    (void)state;
    struct llama_context_params params = tiny_context_params();
    params.n_ubatch = 8;
    struct llama_context *ctx = context_new(model, params);
    llama_set_abort_callback(ctx, abort_after_16_tokens, ctx);
    assert_int_equal(llama_decode(ctx, llama_batch_get_one(tokens, 40)), 2);
    assert_error(GGML_ERROR_CANCELLED, "aborted");
    assert_int_equal(last_position(ctx, 0), 15);
    llama_set_abort_callback(ctx, NULL, NULL);
    assert_continues(ctx, 0, tokens + 16, 24, expected + 16);
    llama_free(ctx);
}

static void sequences_share_a_prefix_and_then_part(void **state) {
    (void)state;
    enum { SHARED = 70, OTHER = 9 };
    struct llama_context *ctx = context_new(model, tiny_context_params());
    struct llama_batch batch = llama_batch_init(SHARED + 2, 0, 2);
    for (int32_t i = 0; i < SHARED; i++) {
        batch_add(&batch, tokens[i], i, 0, false);
        batch.seq_id[i][batch.n_seq_id[i]++] = 1;
    }
    batch_add(&batch, OTHER, SHARED, 0, false);
    batch_add(&batch, tokens[SHARED], SHARED, 1, true);
    assert_int_equal(llama_decode(ctx, batch), 0);
    assert_memory_equal(llama_get_logits(ctx), expected[SHARED], sizeof *expected);
    llama_memory_t memory = llama_get_memory(ctx);
    assert_int_equal(llama_memory_n_pages(memory) - llama_memory_n_free_pages(memory), 3);

    batch.n_tokens = 1;
    batch.pos[0] = SHARED + 1;
    assert_int_equal(llama_decode(ctx, batch), -1);
    assert_error(GGML_ERROR_INVALID, "sequences 0 and 1 cannot share a token");
    llama_batch_free(batch);
    llama_free(ctx);
}

static void embeddings_go_in_and_come_out(void **state) {
    (void)state;
    enum { COUNT = 10, WIDTH = 64 };
    const struct tiny_gguf built = tiny_model_build(&(struct tiny_model){0});
    const float(*table)[WIDTH] = ggml_get_tensor(built.tensors, "token_embd.weight")->data;
    const float(*head)[WIDTH] = ggml_get_tensor(built.tensors, "output.weight")->data;
    float rows[COUNT][WIDTH];
    for (int i = 0; i < COUNT; i++) memcpy(rows[i], table[tokens[i]], sizeof rows[i]);

    struct llama_context *ctx = context_new(model, tiny_context_params());
    assert_int_equal(llama_decode(ctx, (struct llama_batch){.n_tokens = COUNT, .embd = rows[0]}), 0);
    assert_memory_equal(llama_get_logits(ctx), expected[COUNT - 1], sizeof *expected);

    llama_set_embeddings(ctx, true);
    assert_int_equal(llama_decode(ctx, llama_batch_get_one(tokens + COUNT, 1)), 0);
    const float *hidden = llama_get_embeddings_ith(ctx, 0);
    assert_ok(hidden);
    tiny_logits logits = {0};
    for (int i = 0; i < TINY_N_VOCAB * WIDTH; i++) logits[i / WIDTH] += head[i / WIDTH][i % WIDTH] * hidden[i % WIDTH];
    assert_true(relative_error(logits, expected[COUNT], TINY_N_VOCAB) < 1e-5);
    llama_free(ctx);
    gguf_free(built.gguf);
    ggml_free(built.tensors);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_rounded_and_clamped),
        cmocka_unit_test(impossible_parameters_are_refused),
        cmocka_unit_test(outputs_follow_the_tokens_that_ask),
        cmocka_unit_test(an_invalid_batch_changes_nothing),
        cmocka_unit_test(a_full_context_refuses_and_keeps_its_tokens),
        cmocka_unit_test(learned_positions_end_with_their_table),
        cmocka_unit_test(an_abort_keeps_the_finished_micro_batches),
        cmocka_unit_test(sequences_share_a_prefix_and_then_part),
        cmocka_unit_test(embeddings_go_in_and_come_out),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
