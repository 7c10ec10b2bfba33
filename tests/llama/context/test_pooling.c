/* Embeddings: pooling, and attention in both directions. */
#include <string.h>

#include "support/seeded_model.h"

enum { WIDTH = 32, N_TEXTS = 16 };

static struct llama_context_params embedding_params(enum llama_pooling_type pooling) {
    struct llama_context_params params = seeded_context_params();
    params.embeddings = true;
    params.pooling_type = pooling;
    params.n_seq_max = N_TEXTS;
    return params;
}

static void embed(struct llama_model *model, struct llama_context_params params, int32_t n_tokens, float *rows,
                  size_t n_rows) {
    struct llama_context *ctx = context_new(model, params);
    llama_token tokens[1024];
    for (int32_t i = 0; i < n_tokens; i++) tokens[i] = i * 5 % SEEDED_N_VOCAB;
    assert_ok(llama_encode(ctx, llama_batch_get_one(tokens, n_tokens)) == 0);
    const float *result =
        params.pooling_type == LLAMA_POOLING_TYPE_NONE ? llama_get_embeddings(ctx) : llama_get_embeddings_seq(ctx, 0);
    assert_ok(result);
    memcpy(rows, result, n_rows * WIDTH * sizeof *rows);
    assert_null(llama_get_embeddings_seq(ctx, 1));
    assert_error(GGML_ERROR_INVALID, "pooled nothing for sequence 1");
    llama_free(ctx);
}

static void pooling_reduces_the_tokens(void **state) {
    (void)state;
    enum { N_TOKENS = 9 };
    static const char *const names[] = {"bert", "neo-bert", "qwen3"};
    for (size_t i = 0; i < GGML_COUNTOF(names); i++) {
        struct llama_model *model = seeded_model_load(names[i]);
        float rows[N_TOKENS][WIDTH], pooled[WIDTH], mean[WIDTH] = {0};
        embed(model, embedding_params(LLAMA_POOLING_TYPE_NONE), N_TOKENS, rows[0], N_TOKENS);
        embed(model, embedding_params(LLAMA_POOLING_TYPE_CLS), N_TOKENS, pooled, 1);
        assert_memory_equal(pooled, rows[0], sizeof pooled);
        embed(model, embedding_params(LLAMA_POOLING_TYPE_LAST), N_TOKENS, pooled, 1);
        assert_memory_equal(pooled, rows[N_TOKENS - 1], sizeof pooled);
        embed(model, embedding_params(LLAMA_POOLING_TYPE_MEAN), N_TOKENS, pooled, 1);
        for (int j = 0; j < N_TOKENS * WIDTH; j++) mean[j % WIDTH] += rows[j / WIDTH][j % WIDTH] / N_TOKENS;
        assert_true(relative_error(pooled, mean, WIDTH) < 1e-6);
        llama_model_free(model);
    }
}

static int32_t length_of(int text) { return 1 + text * 11 % 29; }

static void add_token(struct llama_batch *batch, int text, int32_t position) {
    batch_add(batch, (text * 13 + position * 3) % SEEDED_N_VOCAB, position, text, true);
}

static void a_text_embeds_alike_in_any_company(void **state) {
    (void)state;
    struct llama_model *model = seeded_model_load("bert");
    struct llama_context_params params = embedding_params(LLAMA_POOLING_TYPE_MEAN);
    params.n_ubatch = 20;
    struct llama_context *ctx = context_new(model, params);
    struct llama_batch batch = llama_batch_init(512, 0, 1);
    float alone[N_TEXTS][WIDTH];
    for (int text = 0; text < N_TEXTS; text++) {
        batch.n_tokens = 0;
        for (int32_t i = 0; i < length_of(text); i++) add_token(&batch, text, i);
        assert_ok(llama_decode(ctx, batch) == 0);
        memcpy(alone[text], llama_get_embeddings_seq(ctx, text), sizeof alone[text]);
    }
    for (int interleaved = 0; interleaved < 2; interleaved++) {
        batch.n_tokens = 0;
        for (int i = 0; i < N_TEXTS * 32; i++) {
            const int text = (interleaved ? i : i / 32) * 5 % N_TEXTS, position = interleaved ? i / N_TEXTS : i % 32;
            if (position < length_of(text)) add_token(&batch, text, position);
        }
        assert_ok(llama_decode(ctx, batch) == 0);
        for (int text = 0; text < N_TEXTS; text++)
            assert_memory_equal(llama_get_embeddings_seq(ctx, text), alone[text], sizeof alone[text]);
    }
    llama_batch_free(batch);
    llama_free(ctx);
    llama_model_free(model);
}

static void an_encoder_takes_a_text_longer_than_a_micro_batch(void **state) {
    (void)state;
    struct llama_model *model = seeded_model_load("nomic-bert");
    struct llama_context_params params = embedding_params(LLAMA_POOLING_TYPE_MEAN);
    float want[WIDTH], got[WIDTH];
    params.n_ctx = params.n_batch = params.n_ubatch = 1024;
    embed(model, params, 600, want, 1);
    params.n_ubatch = 512;
    embed(model, params, 600, got, 1);
    assert_memory_equal(got, want, sizeof got);
    llama_model_free(model);
}

static void a_decoder_can_look_ahead(void **state) {
    (void)state;
    struct llama_model *model = seeded_model_load("llama");
    struct llama_context_params params = embedding_params(LLAMA_POOLING_TYPE_CLS);
    float shorter[WIDTH], longer[WIDTH];
    for (int causal = 0; causal < 2; causal++) {
        params.attention_type = causal ? LLAMA_ATTENTION_TYPE_CAUSAL : LLAMA_ATTENTION_TYPE_NON_CAUSAL;
        embed(model, params, 3, shorter, 1);
        embed(model, params, 4, longer, 1);
        assert_int_equal(relative_error(shorter, longer, WIDTH) == 0, causal);
    }
    llama_model_free(model);
}

static void ranking_needs_a_head(void **state) {
    (void)state;
    struct llama_model *model = seeded_model_load("bert");
    assert_null(llama_init_from_model(model, embedding_params(LLAMA_POOLING_TYPE_RANK)));
    assert_error(GGML_ERROR_INVALID, "no scoring head");
    llama_model_free(model);

    model = seeded_model_load("bert-classifier");
    assert_int_equal(llama_model_n_cls_out(model), 3);
    assert_string_equal(llama_model_cls_label(model, 1), "maybe");
    assert_null(llama_model_cls_label(model, 3));
    llama_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pooling_reduces_the_tokens),
        cmocka_unit_test(a_text_embeds_alike_in_any_company),
        cmocka_unit_test(an_encoder_takes_a_text_longer_than_a_micro_batch),
        cmocka_unit_test(a_decoder_can_look_ahead),
        cmocka_unit_test(ranking_needs_a_head),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
