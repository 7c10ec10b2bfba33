/* Drafting changes how many steps a text takes, and never the text. */
#include "generation/generation.h"
#include "support/decoding.h"

enum { N_TEXTS = 3, N_PROMPT = 40, N_REPLY = 120 };

static const struct tiny_model recipe = {.type = GGML_TYPE_Q4_0};
static struct llama_model *model;
static const char *twin, *stranger;

static int load(void **state) {
    (void)state;
    model = tiny_model_load(&recipe);
    twin = tiny_model_write(&recipe, "twin.gguf");
    stranger = tiny_model_write(&(struct tiny_model){.seed = 5}, "stranger.gguf");
    return 0;
}

static int unload(void **state) {
    (void)state;
    llama_model_free(model);
    return 0;
}

struct outcome {
    llama_token tokens[N_TEXTS][N_REPLY];
    size_t n_steps, n_drafted, n_accepted;
};

/* A grammar of few letters makes a random model repeat itself, now rightly and now wrongly for a lookup. */
static struct outcome run(struct draft_options draft, float temperature, size_t n_texts, uint32_t n_ctx) {
    struct llama_context_params params = tiny_context_params();
    params.n_ctx = n_ctx;
    params.n_seq_max = n_texts;
    struct llama_context *ctx = context_new(model, params);
    struct generator *generator = generator_create(ctx, &(struct generator_options){.draft = draft});
    assert_ok(generator);
    struct sampling_options sampling = sampling_options_default();
    sampling.temperature = temperature;
    sampling.ignore_eos = true;
    sampling.seed = 1;
    sampling.grammar = "root ::= (\"abcdefg\" [x-z])+";

    struct generation *generations[N_TEXTS];
    for (size_t i = 0; i < n_texts; i++) {
        llama_token ids[N_PROMPT];
        random_tokens(i, ids, N_PROMPT);
        const struct generation_request request = {.prompt = &(struct tokens){.data = ids, .size = N_PROMPT},
                                                   .sampling = &sampling,
                                                   .max_tokens = N_REPLY,
                                                   .context_shift = true,
                                                   .chances_per_token = 2};
        assert_ok(generations[i] = generator_submit(generator, &request));
    }
    struct outcome outcome = {0};
    for (; generator_is_busy(generator); outcome.n_steps++) assert_ok(generator_step(generator));
    for (size_t i = 0; i < n_texts; i++) {
        const struct generation_output *output = generation_output(generations[i]);
        assert_int_equal(output->tokens.size, N_REPLY);
        assert_int_equal(output->chances.size, 2 * N_REPLY);
        for (size_t j = 0; j < N_REPLY; j++) outcome.tokens[i][j] = output->tokens.data[j];
        outcome.n_drafted += output->n_drafted;
        outcome.n_accepted += output->n_draft_accepted;
        generation_free(generations[i]);
    }
    generator_free(generator);
    llama_free(ctx);
    return outcome;
}

static struct draft_options drafting(const char *path, int32_t n_max) {
    struct draft_options options = draft_options_default();
    options.by_lookup = !path;
    options.model.path = path;
    options.n_max = n_max;
    options.p_min = 0;
    return options;
}

static void every_draft_length_gives_the_same_tokens(void **state) {
    (void)state;
    for (int temperature = 0; temperature <= 1; temperature++) {
        const struct outcome plain = run((struct draft_options){0}, (float)temperature, 1, 256);
        assert_int_equal(plain.n_steps, N_REPLY);
        for (int32_t length = 1; length <= 8; length++) {
            const struct outcome drafted = run(drafting(NULL, length), (float)temperature, 1, 256);
            assert_memory_equal(drafted.tokens, plain.tokens, sizeof plain.tokens);
            assert_int_equal(drafted.n_steps + drafted.n_accepted, N_REPLY);
            assert_true(drafted.n_accepted > N_REPLY / 4);
        }
    }
}

static void drafts_survive_pauses_and_shifts(void **state) {
    (void)state;
    for (size_t n_texts = 1; n_texts <= N_TEXTS; n_texts += 2) {
        const struct outcome plain = run((struct draft_options){0}, 1, n_texts, 128);
        const char *paths[] = {NULL, twin, stranger};
        for (size_t i = 0; i < GGML_COUNTOF(paths); i++) {
            const struct outcome drafted = run(drafting(paths[i], 16), 1, n_texts, 128);
            assert_memory_equal(drafted.tokens, plain.tokens, sizeof plain.tokens);
            assert_true(drafted.n_drafted > 0);
        }
    }
}

static struct generation_output free_run(const char *path) {
    struct llama_context *ctx = context_new(model, tiny_context_params());
    struct generator *generator = generator_create(ctx, &(struct generator_options){.draft = drafting(path, 16)});
    struct sampling_options sampling = sampling_options_default();
    sampling.temperature = 0;
    sampling.ignore_eos = true;
    const struct generation_request request = {.prompt =
                                                   &(struct tokens){.data = (llama_token[]){TINY_BOS, 300}, .size = 2},
                                               .sampling = &sampling,
                                               .max_tokens = 300};
    struct generation *generation = generator_submit(generator, &request);
    while (generator_is_busy(generator)) assert_ok(generator_step(generator));
    const struct generation_output counts = *generation_output(generation);
    generation_free(generation);
    generator_free(generator);
    llama_free(ctx);
    return counts;
}

static void a_good_draft_model_is_followed_and_a_bad_one_dropped(void **state) {
    (void)state;
    const struct generation_output good = free_run(twin), bad = free_run(stranger);
    assert_true(good.n_draft_accepted > 250);
    assert_in_range(bad.n_drafted, 1, 45);
}

static void a_draft_model_with_other_tokens_is_refused(void **state) {
    (void)state;
    struct llama_context *ctx = context_new(model, tiny_context_params());
    struct tiny_gguf other = tiny_model_build(&recipe);
    const char *texts[TINY_N_VOCAB];
    for (int i = 0; i < TINY_N_VOCAB; i++)
        texts[i] = i == 300 ? "other" : llama_vocab_get_text(llama_model_get_vocab(model), i);
    gguf_set_arr_str(other.gguf, "tokenizer.ggml.tokens", texts, TINY_N_VOCAB);
    const struct generator_options options = {.draft = drafting(tiny_gguf_write(other, "other.gguf"), 4)};
    assert_null(generator_create(ctx, &options));
    assert_error(GGML_ERROR_INVALID, "its token 300 is 'other'");
    llama_free(ctx);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_draft_length_gives_the_same_tokens),
        cmocka_unit_test(drafts_survive_pauses_and_shifts),
        cmocka_unit_test(a_good_draft_model_is_followed_and_a_bad_one_dropped),
        cmocka_unit_test(a_draft_model_with_other_tokens_is_refused),
    };
    return cmocka_run_group_tests(tests, load, unload);
}
