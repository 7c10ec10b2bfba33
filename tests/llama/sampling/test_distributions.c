/* Each sampler's draws against its definition, worked out here in doubles or by hand. */
#include <math.h>

#include "support/matching.h"

enum { N = 6, N_DRAWS = 20000, N_ZIPF = 500 };

/* Unsorted, so that no sampler can lean on the order. */
static const double probabilities[N] = {0.15, 0.4, 0.02, 0.25, 0.1, 0.08};

#define WEIGHTS(...) ((const double[N]){__VA_ARGS__})

static struct llama_sampler *chain_of(struct llama_sampler *first, struct llama_sampler *second) {
    struct llama_sampler *chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    llama_sampler_chain_add(chain, first);
    if (second) llama_sampler_chain_add(chain, second);
    return chain;
}

static llama_token draw(struct llama_sampler *chain, const float *logits, int32_t n_vocab) {
    const llama_token_data_array *candidates = llama_sampler_chain_draw(chain, logits, n_vocab);
    assert_ok(candidates);
    return candidates->data[candidates->selected].id;
}

/* Pearson's test. With 5 degrees of freedom, a right sampler passes 25.7 once in 10,000 seeds. */
static void expect_draws(struct llama_sampler *chain, const double weights[N]) {
    float logits[N];
    double counts[N] = {0}, total = 0, chi_squared = 0;
    for (int i = 0; i < N; i++) {
        logits[i] = (float)log(probabilities[i]) + 1;
        total += weights[i];
    }
    for (int i = 0; i < N_DRAWS; i++) counts[draw(chain, logits, N)]++;
    for (int i = 0; i < N; i++) {
        const double expected = N_DRAWS * weights[i] / total;
        if (expected == 0 && counts[i] > 0) test_fail("token %d was drawn, but is excluded", i);
        if (expected > 0) chi_squared += pow(counts[i] - expected, 2) / expected;
    }
    if (chi_squared > 25.7)
        test_fail("%s: chi-squared is %g", llama_sampler_name(llama_sampler_chain_get(chain, 0)), chi_squared);
    llama_sampler_free(chain);
}

static void expect_shape(struct llama_sampler *sampler, const double weights[N]) {
    expect_draws(chain_of(sampler, llama_sampler_init_dist(1)), weights);
}

static void expect_temperature(struct llama_sampler *sampler, double temperature) {
    double weights[N];
    for (int i = 0; i < N; i++) weights[i] = pow(probabilities[i], 1 / temperature);
    expect_shape(sampler, weights);
}

static void cuts_keep_the_tokens_that_their_definitions_name(void **state) {
    (void)state;
    expect_shape(llama_sampler_init_top_k(0), probabilities);
    expect_shape(llama_sampler_init_top_k(3), WEIGHTS(0.15, 0.4, 0, 0.25));
    expect_shape(llama_sampler_init_top_p(0.85F, 1), WEIGHTS(0.15, 0.4, 0, 0.25, 0.1));
    expect_shape(llama_sampler_init_top_p(0, 2), WEIGHTS(0, 0.4, 0, 0.25));
    expect_shape(llama_sampler_init_min_p(0.3F, 1), WEIGHTS(0.15, 0.4, 0, 0.25));
    /* The entropy is 1.508 nats. The nearest surprises are those of 0.25 (1.386), 0.15 (1.897) and 0.4 (0.916). */
    expect_shape(llama_sampler_init_typical(0.3F, 1), WEIGHTS(0.15, 0, 0, 0.25));
    expect_shape(llama_sampler_init_typical(0.5F, 1), WEIGHTS(0.15, 0.4, 0, 0.25));
    /* The logits' standard deviation is 0.953, and they lie 0.47, 0.98, 1.39, 1.61 and 3.0 below the best. */
    expect_shape(llama_sampler_init_top_n_sigma(1), WEIGHTS(0, 0.4, 0, 0.25));
    expect_shape(llama_sampler_init_top_n_sigma(1.5F), WEIGHTS(0.15, 0.4, 0, 0.25, 0.1));
    expect_draws(chain_of(llama_sampler_init_greedy(), NULL), WEIGHTS(0, 1));
}

static void xtc_mixes_the_whole_with_the_rest_after_the_top_choices(void **state) {
    (void)state;
    double weights[N];
    for (int i = 0; i < N; i++)
        weights[i] = 0.7 * probabilities[i] + (probabilities[i] > 0.2 ? 0 : 0.3 * probabilities[i] / 0.35);
    expect_shape(llama_sampler_init_xtc(0.3F, 0.12F, 1, 1), weights); /* the same seed as the draw's */
}

static void temperatures_raise_probabilities_to_a_power(void **state) {
    (void)state;
    expect_temperature(llama_sampler_init_temp(0.5F), 0.5);
    expect_temperature(llama_sampler_init_temp(3), 3);
    expect_shape(llama_sampler_init_temp(0), WEIGHTS(0, 1));
    double entropy = 0;
    for (int i = 0; i < N; i++) entropy -= probabilities[i] * log(probabilities[i]);
    expect_temperature(llama_sampler_init_temp_ext(1.5F, 1, 2), 0.5 + 2 * pow(entropy / log(N), 2));
}

static void biases_and_penalties_change_the_odds(void **state) {
    (void)state;
    const llama_logit_bias biases[] = {{2, 1}, {1, -INFINITY}, {2, 1}};
    expect_shape(llama_sampler_init_logit_bias(N, 3, biases), WEIGHTS(0.15, 0, 0.02 * exp(2), 0.25, 0.1, 0.08));

    struct llama_sampler *penalties = llama_sampler_init_penalties(3, 2, 0.25F, 0.5F);
    static const llama_token history[] = {0, 1, 3, 1}; /* the first has left the window */
    for (size_t i = 0; i < GGML_COUNTOF(history); i++) llama_sampler_accept(penalties, history[i]);
    const double positive = (log(0.4) + 1) / 2 - 2 * 0.25 - 0.5, negative = (log(0.25) + 1) * 2 - 0.25 - 0.5;
    expect_shape(penalties, WEIGHTS(0.15, exp(positive - 1), 0.02, exp(negative - 1), 0.1, 0.08));
}

static void dry_penalises_by_the_longest_repetition(void **state) {
    (void)state;
    enum { LENGTH = 120, FIRST = TINY_FIRST_BYTE + '7', BREAKER = TINY_FIRST_BYTE + ':', N_LETTERS = 4, WINDOW = 50 };
    const char *breaker = ":";
    struct llama_sampler *dry = llama_sampler_init_dry(tiny_vocab(), 1024, 0.8F, 1.75F, 2, WINDOW, &breaker, 1);
    struct test_rng rng = {5};
    llama_token text[LENGTH];
    int n_penalised = 0;
    for (int size = 1; size <= LENGTH; size++) {
        text[size - 1] = test_random_below(&rng, 15) ? FIRST + (int)test_random_below(&rng, 2) : BREAKER;
        llama_sampler_accept(dry, text[size - 1]);
        llama_token_data items[N_LETTERS];
        for (int i = 0; i < N_LETTERS; i++) items[i] = (llama_token_data){FIRST + i, 0, 0};
        llama_sampler_apply(dry, &(llama_token_data_array){items, N_LETTERS, -1, false});
        for (int i = 0; i < N_LETTERS; i++) {
            int longest = 0;
            for (int first = GGML_MAX(size - WINDOW, 0), at = first; at < size && items[i].id != BREAKER; at++) {
                int n = 0;
                while (at - n > first && text[at - n - 1] == text[size - n - 1] && text[at - n - 1] != BREAKER) n++;
                if (text[at] == items[i].id) longest = GGML_MAX(longest, n);
            }
            const double want = longest < 2 ? 0 : -0.8 * pow(1.75, longest - 2);
            assert_float_equal(items[i].logit, want, 1e-5 * fabs(want));
            n_penalised += longest >= 2;
        }
    }
    assert_true(n_penalised > LENGTH / 2);
    llama_sampler_free(dry);
}

static void mirostat_holds_the_surprise_at_its_target(void **state) {
    (void)state;
    enum { N_STEPS = 1500 };
    float logits[N_ZIPF];
    for (int i = 0; i < N_ZIPF; i++) logits[i] = -1.1F * logf((float)(i + 1));
    for (int trial = 0; trial < 4; trial++) {
        const float tau = trial < 2 ? 2.5F : 4.5F;
        struct llama_sampler *chain = chain_of(trial % 2 ? llama_sampler_init_mirostat_v2(1, tau, 0.1F)
                                                         : llama_sampler_init_mirostat(N_ZIPF, 1, tau, 0.1F, 100),
                                               NULL);
        double surprise = 0;
        for (int step = 0; step < N_STEPS; step++) {
            const llama_token_data_array *kept = llama_sampler_chain_draw(chain, logits, N_ZIPF);
            double mass = 0;
            for (size_t rank = 1; rank <= kept->size; rank++) mass += pow((double)rank, -1.1);
            surprise -= log2(pow(kept->data[kept->selected].id + 1, -1.1) / mass);
        }
        assert_float_equal(surprise / N_STEPS, tau, 0.1);
        llama_sampler_free(chain);
    }
}

static void adaptive_p_chooses_near_its_target(void **state) {
    (void)state;
    float logits[N];
    for (int i = 0; i < N; i++) logits[i] = (float)log(probabilities[i]);
    for (int percent = 15; percent <= 30; percent += 15) {
        struct llama_sampler *chain = chain_of(llama_sampler_init_adaptive_p((float)percent / 100, 0.9F, 1), NULL);
        double sum = 0;
        for (int i = 0; i < N_DRAWS; i++) {
            const llama_token token = draw(chain, logits, N);
            llama_sampler_accept(chain, token);
            sum += probabilities[token];
        }
        assert_float_equal(sum / N_DRAWS, percent / 100.0, 0.02); /* plain sampling gives 0.26 */
        llama_sampler_free(chain);
    }
}

static llama_token infill_choice(const llama_token tokens[4], const double chances[4]) {
    float logits[TINY_N_VOCAB];
    for (int i = 0; i < TINY_N_VOCAB; i++) logits[i] = -INFINITY;
    for (int i = 0; i < 4; i++) logits[tokens[i]] = (float)log(chances[i]);
    struct llama_sampler *chain = chain_of(llama_sampler_init_infill(tiny_vocab()), llama_sampler_init_greedy());
    const llama_token token = draw(chain, logits, TINY_N_VOCAB);
    llama_sampler_free(chain);
    return token;
}

static void infill_pools_like_starts_and_ends_in_doubt(void **state) {
    (void)state;
    const llama_token tokens[] = {TINY_FIRST_BYTE + 'x', TINY_FIRST_BYTE + ' ', 300, TINY_EOS};
    assert_int_equal(infill_choice(tokens, (const double[]){0.4, 0.25, 0.34, 0.01}), 300);
    assert_int_equal(infill_choice(tokens, (const double[]){0.4, 0.2, 0.2, 0.2}), TINY_EOS);
}

static void ban_token_1(struct llama_sampler *sampler, llama_token_data_array *candidates) {
    (void)sampler;
    candidates->data[1].logit = -INFINITY;
}

static void a_users_sampler_sees_every_token_at_its_index(void **state) {
    (void)state;
    static struct llama_sampler_i interface = {.apply = ban_token_1};
    struct llama_sampler *chain = chain_of(llama_sampler_init_logit_bias(N, 1, &(llama_logit_bias){0, -INFINITY}),
                                           llama_sampler_init(&interface, NULL));
    llama_sampler_chain_add(chain, llama_sampler_init_dist(1));
    expect_draws(chain, WEIGHTS(0, 0, 0.02, 0.25, 0.1, 0.08));
}

static struct llama_sampler *stateful_chain(void) {
    struct llama_sampler *chain = chain_of(llama_sampler_init_penalties(16, 1.3F, 0.1F, 0.1F),
                                           llama_sampler_init_dry(tiny_vocab(), 64, 1, 2, 1, -1, NULL, 0));
    llama_sampler_chain_add(chain, llama_sampler_init_top_k(20));
    llama_sampler_chain_add(chain, llama_sampler_init_xtc(0.5F, 0.05F, 1, 2));
    llama_sampler_chain_add(chain, llama_sampler_init_mirostat_v2(3, 3, 0.1F));
    return chain;
}

static void rows_lists_clones_and_resets_all_draw_alike(void **state) {
    (void)state;
    struct llama_sampler *by_row = stateful_chain(), *by_list = stateful_chain();
    for (int pass = 0; pass < 2; pass++) {
        struct test_rng rng = {6};
        for (int step = 0; step < 200; step++) {
            float logits[TINY_N_VOCAB];
            llama_token_data items[TINY_N_VOCAB];
            for (int i = 0; i < TINY_N_VOCAB; i++) {
                logits[i] = step % 7 == i % 50 ? NAN : roundf(8 * test_random_float(&rng)) / 2; /* with ties */
                items[i] = (llama_token_data){i, logits[i], 0};
            }
            llama_token_data_array list = {items, TINY_N_VOCAB, -1, false};
            llama_sampler_apply(by_list, &list);
            const llama_token token = draw(by_row, logits, TINY_N_VOCAB);
            assert_int_equal(token, list.data[list.selected].id);
            llama_sampler_accept(by_row, token);
            llama_sampler_accept(by_list, token);
            struct llama_sampler *clone = llama_sampler_clone(by_list);
            llama_sampler_free(by_list);
            by_list = clone;
        }
        llama_sampler_reset(by_row);
        llama_sampler_free(by_list);
        by_list = stateful_chain();
    }
    llama_sampler_free(by_row);
    llama_sampler_free(by_list);
}

static void a_row_without_a_finite_logit_is_an_error(void **state) {
    (void)state;
    struct llama_sampler *chain = stateful_chain();
    assert_null(llama_sampler_chain_draw(chain, (const float[]){NAN, -INFINITY}, 2));
    assert_int_equal(ggml_last_error()->kind, GGML_ERROR_INVALID);
    llama_sampler_free(chain);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cuts_keep_the_tokens_that_their_definitions_name),
        cmocka_unit_test(xtc_mixes_the_whole_with_the_rest_after_the_top_choices),
        cmocka_unit_test(temperatures_raise_probabilities_to_a_power),
        cmocka_unit_test(biases_and_penalties_change_the_odds),
        cmocka_unit_test(dry_penalises_by_the_longest_repetition),
        cmocka_unit_test(mirostat_holds_the_surprise_at_its_target),
        cmocka_unit_test(adaptive_p_chooses_near_its_target),
        cmocka_unit_test(infill_pools_like_starts_and_ends_in_doubt),
        cmocka_unit_test(a_users_sampler_sees_every_token_at_its_index),
        cmocka_unit_test(rows_lists_clones_and_resets_all_draw_alike),
        cmocka_unit_test(a_row_without_a_finite_logit_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
