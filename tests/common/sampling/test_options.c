/* The chain that a set of options builds: its order, guidance and constraint. */
#include <math.h>

#include "sampling/sampler.h"
#include "support/matching.h"

enum { FIRST = TINY_FIRST_BYTE + 'a' };

static void fill_row(float logits[TINY_N_VOCAB], double a, double b, double c) {
    for (int i = 0; i < TINY_N_VOCAB; i++) logits[i] = -INFINITY;
    logits[FIRST] = (float)log(a);
    logits[FIRST + 1] = (float)log(b);
    logits[FIRST + 2] = (float)log(c);
}

/* The final probability of "a", when the model gives "a", "b" and "c" 0.5, 0.3 and 0.2. */
static double chance_of_a(const struct sampling_options *options, const float *guidance) {
    float logits[TINY_N_VOCAB];
    fill_row(logits, 0.5, 0.3, 0.2);
    struct sampler *sampler = sampler_create(tiny_vocab(), 64, options);
    assert_ok(sampler && sampler_sample(sampler, logits, guidance) != LLAMA_TOKEN_NULL);
    const llama_token_data_array *candidates = sampler_candidates(sampler);
    double chance = 0;
    for (size_t i = 0; i < candidates->size; i++) chance += candidates->data[i].id == FIRST ? candidates->data[i].p : 0;
    sampler_free(sampler);
    return chance;
}

static void samplers_run_in_the_order_given(void **state) {
    (void)state;
    struct sampling_options options = sampling_options_default();
    options.temperature = 0.5F;
    options.top_p = 0.6F;
    options.samplers = "top-p;temperature";
    assert_float_equal(chance_of_a(&options, NULL), 0.25 / 0.34, 1e-6);
    options.sampler_seq = "tp"; /* sharpened first, "a" reaches 0.6 alone */
    assert_float_equal(chance_of_a(&options, NULL), 1, 1e-6);
}

static void guidance_multiplies_by_the_ratio_to_the_negative_prompt(void **state) {
    (void)state;
    struct sampling_options options = sampling_options_default();
    options.samplers = "";
    options.guidance_scale = 2;
    float negative[TINY_N_VOCAB];
    fill_row(negative, 8, 1, 1);
    assert_float_equal(chance_of_a(&options, negative), (0.25 / 8) / (0.25 / 8 + 0.09 + 0.04), 1e-6);
}

static void cuts_apply_among_the_tokens_that_the_grammar_allows(void **state) {
    (void)state;
    struct sampling_options options = sampling_options_default();
    options.samplers = "top_k";
    options.top_k = 2;
    options.grammar = "root ::= [ac]";
    assert_ok(sampling_options_add_bias(&options, "101+100")); /* "b" stays out */
    assert_float_equal(chance_of_a(&options, NULL), 0.5 / 0.7, 1e-6);
    sampling_options_free(&options);
}

static void bad_options_are_named(void **state) {
    (void)state;
    struct sampling_options options = sampling_options_default();
    options.samplers = "top_k;best";
    assert_null(sampler_create(tiny_vocab(), 64, &options));
    assert_error(GGML_ERROR_INVALID, "unknown sampler 'best'");
    options.top_p = 2;
    assert_null(sampler_create(tiny_vocab(), 64, &options));
    assert_error(GGML_ERROR_INVALID, "top-p must be at most 1");
    assert_false(sampling_options_add_bias(&options, "5*2"));
    assert_error(GGML_ERROR_INVALID, "TOKEN+BIAS");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samplers_run_in_the_order_given),
        cmocka_unit_test(guidance_multiplies_by_the_ratio_to_the_negative_prompt),
        cmocka_unit_test(cuts_apply_among_the_tokens_that_the_grammar_allows),
        cmocka_unit_test(bad_options_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
