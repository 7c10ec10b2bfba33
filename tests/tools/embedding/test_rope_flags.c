/* RoPE's flags do what a file's keys do, whose results are checked against transformers with the converter. */
#include "support/program.h"

#define EMBED(checkpoint, ...)                                                                                         \
    output_of(RUN("llama-embedding", "-m", checkpoint, "--convert-type", "f32", "--pooling", "last", "-p",             \
                  "the quick brown fox jumps over the lazy dog", __VA_ARGS__))
#define AS_STORED "--check-tensors"

static void linear_scaling_and_the_base(void **state) {
    (void)state;
    const char *model = TEST_FIXTURE_DIR "/checkpoints/llama-linear", *want = EMBED(model, AS_STORED);
#define UNSCALED "--override-kv", "llama.rope.scaling.factor=float:1"
    assert_string_not_equal(EMBED(model, UNSCALED), want);
    assert_string_equal(EMBED(model, UNSCALED), EMBED(model, "--rope-scaling", "none"));
    assert_string_equal(EMBED(model, UNSCALED, "--rope-scale", "2"), want);
    assert_string_equal(EMBED(model, UNSCALED, "--rope-freq-scale", "0.5"), want);
#define OTHER_BASE "--override-kv", "llama.rope.freq_base=float:9"
    assert_string_not_equal(EMBED(model, OTHER_BASE), want);
    assert_string_equal(EMBED(model, OTHER_BASE, "--rope-freq-base", "500"), want);
}

static void yarn(void **state) {
    (void)state;
    const char *model = TEST_FIXTURE_DIR "/checkpoints/qwen2-yarn", *want = EMBED(model, AS_STORED);
#define LINEAR "--override-kv", "qwen2.rope.scaling.type=str:linear"
    assert_string_not_equal(EMBED(model, LINEAR), want);
    assert_string_equal(EMBED(model, LINEAR, "--rope-scaling", "yarn"), want);
    assert_string_equal(EMBED(model, LINEAR), EMBED(model, "--yarn-ext-factor", "0"));

    static const char *const twins[][3] = {
        {"--yarn-orig-ctx", "4096", "qwen2.rope.scaling.original_context_length=int:4096"},
        {"--yarn-attn-factor", "2", "qwen2.rope.scaling.attn_factor=float:2"},
        {"--yarn-beta-fast", "0.1", "qwen2.rope.scaling.yarn_beta_fast=float:0.1"},
        {"--yarn-beta-slow", "0.01", "qwen2.rope.scaling.yarn_beta_slow=float:0.01"},
    };
    for (size_t i = 0; i < GGML_COUNTOF(twins); i++) {
        const char *flagged = EMBED(model, twins[i][0], twins[i][1]);
        assert_string_not_equal(flagged, want);
        assert_string_equal(flagged, EMBED(model, "--override-kv", twins[i][2]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(linear_scaling_and_the_base), cmocka_unit_test(yarn)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
