/* An encoder-decoder's sources: each sequence has its own, through llama_encode and through the generation engine. */
#include <string.h>

#include "generation/generator.h"
#include "support/seeded_model.h"

enum { N_SOURCES = 3, MAX_SOURCE = 300, N_REPLY = 10, ROW_SIZE = SEEDED_N_VOCAB * sizeof(float) };

static const int32_t lengths[N_SOURCES] = {5, MAX_SOURCE, 70};

static llama_token source_token(int source, int32_t i) { return 1 + (source * 11 + i * i) % (SEEDED_N_VOCAB - 1); }

static void add_source(struct llama_batch *batch, int source, llama_seq_id id) {
    for (int32_t i = 0; i < lengths[source]; i++) batch_add(batch, source_token(source, i), i, id, false);
}

static const float *decode_one(struct llama_context *ctx, llama_seq_id id, llama_token token) {
    struct llama_batch batch = llama_batch_init(1, 0, 1);
    batch_add(&batch, token, llama_memory_seq_pos_max(llama_get_memory(ctx), id) + 1, id, true);
    const int32_t status = llama_decode(ctx, batch);
    llama_batch_free(batch);
    return status == 0 ? llama_get_logits(ctx) : NULL;
}

static struct llama_context *context_with(struct llama_model *model, int source) {
    struct llama_context *ctx = context_new(model, seeded_context_params());
    struct llama_batch batch = llama_batch_init(MAX_SOURCE, 0, 1);
    add_source(&batch, source, 0);
    assert_ok(llama_encode(ctx, batch) == 0);
    llama_batch_free(batch);
    return ctx;
}

static void each_sequence_reads_its_own_source(void **state) {
    struct llama_context_params params = seeded_context_params();
    params.n_ubatch = 32;
    struct llama_context *ctx = context_new(*state, params);
    struct llama_batch batch = llama_batch_init(N_SOURCES * MAX_SOURCE, 0, 1);
    for (int source = 0; source < N_SOURCES; source++) add_source(&batch, source, source);
    assert_ok(llama_encode(ctx, batch) == 0);
    assert_ok(llama_get_embeddings_ith(ctx, batch.n_tokens - 1));
    llama_memory_clear(llama_get_memory(ctx), true);
    llama_memory_seq_cp(llama_get_memory(ctx), 1, N_SOURCES, -1, -1);

    for (llama_seq_id id = 0; id <= N_SOURCES; id++) {
        struct llama_context *alone = context_with(*state, id < N_SOURCES ? id : 1);
        for (llama_token token = 0; token < 3; token++)
            assert_memory_equal(decode_one(ctx, id, token), decode_one(alone, 0, token), ROW_SIZE);
        llama_free(alone);
    }
    llama_batch_free(batch);
    llama_free(ctx);
}

static void decoding_needs_a_source(void **state) {
    struct llama_context *ctx = llama_init_from_model(*state, seeded_context_params());
    assert_true(llama_model_has_encoder(*state) && llama_model_has_decoder(*state));
    assert_int_equal(llama_model_decoder_start_token(*state), 0);
    assert_null(decode_one(ctx, 2, 0));
    assert_error(GGML_ERROR_INVALID, "sequence 2 has no source");

    struct llama_batch batch = llama_batch_init(MAX_SOURCE, 0, 2);
    add_source(&batch, 0, 0);
    batch.seq_id[0][batch.n_seq_id[0]++] = 1;
    assert_int_equal(llama_encode(ctx, batch), -1);
    assert_error(GGML_ERROR_INVALID, "must share the whole batch");
    llama_batch_free(batch);
    llama_free(ctx);
}

static llama_token likeliest(const float *logits) {
    llama_token best = 1; /* 0 ends a text */
    for (llama_token token = 2; token < SEEDED_N_VOCAB; token++) best = logits[token] > logits[best] ? token : best;
    return best;
}

/* There are more requests than slots, so a slot serves one source after another. */
static void the_engine_encodes_each_prompt(void **state) {
    struct llama_context_params params = seeded_context_params();
    params.n_seq_max = N_SOURCES - 1;
    struct llama_context *ctx = llama_init_from_model(*state, params);
    const struct generator_options options = generator_options_default();
    struct generator *generator = generator_create(ctx, &options);
    struct sampling_options sampling = sampling_options_default();
    sampling.temperature = 0;
    sampling.ignore_eos = true;
    struct generation *generations[N_SOURCES];
    for (int source = 0; source < N_SOURCES; source++) {
        llama_token ids[MAX_SOURCE];
        for (int32_t i = 0; i < lengths[source]; i++) ids[i] = source_token(source, i);
        const struct tokens prompt = {.data = ids, .size = lengths[source]};
        const struct generation_request request = {.prompt = &prompt, .sampling = &sampling, .max_tokens = N_REPLY};
        assert_ok(generations[source] = generator_submit(generator, &request));
    }
    while (generator_is_busy(generator)) assert_ok(generator_step(generator));

    for (int source = 0; source < N_SOURCES; source++) {
        const struct generation_output *output = generation_output(generations[source]);
        assert_true(output->n_prompt == (size_t)lengths[source] && output->n_reused == 0 &&
                    output->tokens.size == N_REPLY);
        struct llama_context *alone = context_with(*state, source);
        for (int i = 0; i < N_REPLY; i++)
            assert_int_equal(output->tokens.data[i],
                             likeliest(decode_one(alone, 0, i ? output->tokens.data[i - 1] : 0)));
        llama_free(alone);
        generation_free(generations[source]);
    }
    generator_free(generator);
    llama_free(ctx);
}

static int load_model(void **state) { return (*state = seeded_model_load("t5")) == NULL; }

static int free_model(void **state) { return llama_model_free(*state), 0; }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_sequence_reads_its_own_source),
        cmocka_unit_test(decoding_needs_a_source),
        cmocka_unit_test(the_engine_encodes_each_prompt),
    };
    return cmocka_run_group_tests(tests, load_model, free_model);
}
