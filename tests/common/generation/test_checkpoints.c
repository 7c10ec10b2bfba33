/* Prefix reuse on models that cannot resume from just any token. */
#include <string.h>

#include "generation/generator.h"
#include "support/decoding.h"
#include "support/seeded_model.h"

enum { N_TURNS = 5, TURN = 80, OPENING = 3, N_REPLY = 12, NEAR = 16 };

struct engine {
    struct llama_context *ctx;
    struct generator *generator;
};

static struct engine start(struct llama_model *model) {
    struct llama_context_params params = seeded_context_params();
    params.swa_full = false;
    struct engine engine = {context_new(model, params), NULL};
    const struct generator_options options = generator_options_default();
    assert_ok(engine.generator = generator_create(engine.ctx, &options));
    return engine;
}

static void stop(struct engine engine) {
    generator_free(engine.generator);
    llama_free(engine.ctx);
}

/* Returns how many tokens of the prompt were reported as cached. */
static size_t reply_to(struct engine engine, const struct tokens *prompt, llama_token *reply) {
    struct sampling_options sampling = sampling_options_default();
    sampling.seed = 1;
    sampling.ignore_eos = true;
    const struct generation_request request = {.prompt = prompt, .sampling = &sampling, .max_tokens = N_REPLY};
    struct generation *generation = generator_submit(engine.generator, &request);
    assert_ok(generation);
    while (generator_is_busy(engine.generator)) assert_ok(generator_step(engine.generator));
    const struct generation_output output = *generation_output(generation);
    assert_int_equal(output.tokens.size, N_REPLY);
    memcpy(reply, output.tokens.data, N_REPLY * sizeof *reply);
    generation_free(generation);
    return output.n_reused;
}

static size_t check_turn(struct llama_model *model, struct engine chat, const struct tokens *prompt) {
    llama_token got[N_REPLY], want[N_REPLY];
    const struct engine fresh = start(model);
    reply_to(fresh, prompt, want);
    stop(fresh);
    const size_t n_reused = reply_to(chat, prompt, got);
    assert_memory_equal(got, want, sizeof want);
    return n_reused;
}

/* Each turn drops the reply and the tokens that opened it, as a template does with earlier reasoning. */
static void a_chat_resumes_near_the_first_changed_token(void **state) {
    struct llama_model *model = seeded_model_load(*state);
    const struct engine chat = start(model);
    llama_token ids[N_TURNS * TURN + OPENING];
    struct test_rng rng = {1};
    for (size_t kept = 0; kept < (size_t)N_TURNS * TURN; kept += TURN) {
        for (size_t i = 0; i < TURN + OPENING; i++)
            ids[kept + i] = i < TURN ? 4 + (llama_token)test_random_below(&rng, SEEDED_N_VOCAB - 4) : 3;
        const size_t n_reused = check_turn(model, chat, &(struct tokens){.data = ids, .size = kept + TURN + OPENING});
        assert_in_range(n_reused, kept ? kept - NEAR : 0, kept);
    }

    /* The count is honest where no state is kept. */
    ids[TURN / 2] = 3;
    const size_t n_reused = check_turn(model, chat, &(struct tokens){.data = ids, .size = TURN});
    if (llama_model_is_recurrent(model) || llama_model_is_hybrid(model)) assert_int_equal(n_reused, 0);
    stop(chat);
    llama_model_free(model);
}

#define ON(fixture)                                                                                                    \
    { fixture, a_chat_resumes_near_the_first_changed_token, .initial_state = (fixture) }

int main(void) {
    const struct CMUnitTest tests[] = {ON("qwen35"), ON("lfm2"), ON("mamba2"), ON("rwkv7"), ON("gemma3")};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
