/* llama-perplexity, llama-imatrix and llama-quantize, against their formulas in doubles. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/decoding.h"
#include "support/program.h"
#include "util/tokens.h"

enum { CHUNK = 32, N_CHUNKS = 4, N_SCORED = N_CHUNKS * (CHUNK / 2 - 1), WIDTH = 64 };

#define CHUNKS "-c", "32", "--chunks", "4"
#define ON_TEXT "-f", text, CHUNKS, "-t", "1"

static const char *model, *text;
static char prose[1200];
static llama_token chunks[N_CHUNKS][CHUNK];

static int write_inputs(void **state) {
    (void)state;
    struct test_rng rng = {5};
    for (size_t i = 0; i + 1 < sizeof prose; i++)
        prose[i] = (char)(i % 40 == 9 ? '\n' : '!' + test_random_below(&rng, 90));
    text = test_write_file("text.txt", prose, strlen(prose));
    model = tiny_model_write(&(struct tiny_model){0}, "model.gguf");
    struct llama_model *loaded = llama_model_load_from_file(model, llama_model_default_params());
    struct tokens tokens = {0};
    assert_ok(loaded && tokens_append_text(&tokens, llama_model_get_vocab(loaded), prose, strlen(prose), true, false));
    memcpy(chunks, tokens.data, sizeof chunks);
    for (int i = 0; i < N_CHUNKS; i++) chunks[i][0] = TINY_BOS;
    tokens_free(&tokens);
    llama_model_free(loaded);
    return 0;
}

static void assert_close(double got, double want, double tolerance) {
    if (!(fabs(got - want) <= tolerance * fabs(want))) test_fail("got %.8g, want %.8g", got, want);
}

static double number_after(const char *output, const char *label) {
    assert_contains(output, label);
    const char *rest = strstr(output, label) + strlen(label);
    return strtod(rest + strspn(rest, " :"), NULL);
}

static void log_probabilities(const char *path, double (*rows)[TINY_N_VOCAB]) {
    struct llama_model *loaded = llama_model_load_from_file(path, llama_model_default_params());
    for (int c = 0; c < N_CHUNKS; c++) {
        tiny_logits *logits = logits_of(loaded, tiny_context_params(), chunks[c], CHUNK);
        for (int i = CHUNK / 2; i < CHUNK - 1; i++, rows++) {
            double sum = 0;
            for (int v = 0; v < TINY_N_VOCAB; v++) sum += exp((double)logits[i][v]);
            for (int v = 0; v < TINY_N_VOCAB; v++) (*rows)[v] = logits[i][v] - log(sum);
        }
        free(logits);
    }
    llama_model_free(loaded);
}

static void scores_follow_their_definitions(void **state) {
    (void)state;
    static double p[N_SCORED][TINY_N_VOCAB], q[N_SCORED][TINY_N_VOCAB];
    const char *small = test_scratch_path("q4.gguf"), *base = test_scratch_path("base.kld");
    output_of(RUN("llama-quantize", model, small, "Q4_0", "1"));
    log_probabilities(model, p);
    log_probabilities(small, q);
    double mean = 0, squares = 0, small_mean = 0, divergence = 0, worst = 0, changes = 0;
    for (int i = 0; i < N_SCORED; i++) {
        const llama_token next = chunks[i / (CHUNK / 2 - 1)][CHUNK / 2 + 1 + i % (CHUNK / 2 - 1)];
        double sum = 0;
        for (int v = 0; v < TINY_N_VOCAB; v++) sum += exp(p[i][v]) * (p[i][v] - q[i][v]);
        mean -= p[i][next] / N_SCORED;
        small_mean -= q[i][next] / N_SCORED;
        squares += p[i][next] * p[i][next] / N_SCORED;
        changes += pow(exp(q[i][next]) - exp(p[i][next]), 2) / N_SCORED;
        divergence += sum / N_SCORED;
        worst = fmax(worst, sum);
    }
    const char *plain =
        output_of(RUN("llama-perplexity", "-m", model, ON_TEXT, "-b", "7", "--kl-divergence-base", base));
    assert_close(number_after(plain, "PPL ="), exp(mean), 1e-5);
    assert_close(number_after(plain, "+/-"), exp(mean) * sqrt((squares - mean * mean) / (N_SCORED - 1)), 1e-4);
    const char *compared =
        output_of(RUN("llama-perplexity", "-m", small, "--kl-divergence-base", base, "--kl-divergence"));
    assert_close(number_after(compared, "Mean    KLD"), divergence, 0.01);
    assert_close(number_after(compared, "Maximum KLD"), worst, 0.01);
    assert_close(number_after(compared, "PPL(Q)-PPL(base)"), exp(small_mean) - exp(mean), 0.02);
    assert_close(number_after(compared, "RMS Δp"), 100 * sqrt(changes), 0.01);
    assert_close(
        number_after(output_of(RUN("llama-perplexity", "-m", model, "--kl-divergence-base", base, "--kl-divergence")),
                     "Same top p"),
        100, 0);

    char windows[2 * sizeof prose] = "\xef\xbb\xbf", *end = windows + 3;
    for (const char *c = prose; *c; *end++ = *c++) {
        if (*c == '\n') *end++ = '\r';
    }
    const char *saved = test_write_file("windows.txt", windows, end - windows);
    assert_string_equal(output_of(RUN("llama-perplexity", "-m", model, "-f", saved, CHUNKS)), plain);
    assert_refused(RUN("llama-perplexity", "-m", model, "-f", text, "-c", "4096"), "a chunk takes 4096");
    assert_refused(RUN("llama-perplexity", "-m", model, "--kl-divergence-base", text, "--kl-divergence"),
                   "not a file of base logits");
    assert_int_equal(truncate(base, 5000), 0);
    assert_refused(RUN("llama-perplexity", "-m", model, "--kl-divergence-base", base, "--kl-divergence"), "incomplete");
}

static const float *floats_in(struct ggml_context *tensors, const char *name) {
    const struct ggml_tensor *tensor = ggml_get_tensor(tensors, name);
    if (!tensor) test_fail("there is no %s", name);
    return tensor->data;
}

static struct ggml_context *read_tensors(const char *path) {
    struct ggml_context *tensors;
    gguf_free(gguf_init_from_file(path, (struct gguf_init_params){.ctx = &tensors}));
    assert_ok(tensors);
    return tensors;
}

/* The first block's attention reads the normalised embeddings. */
static void importances_are_sums_of_squared_inputs(void **state) {
    (void)state;
    const char *path = test_scratch_path("imatrix.gguf"), *legacy = test_scratch_path("imatrix.dat");
    const char *merged = test_scratch_path("merged.gguf");
    output_of(RUN("llama-imatrix", "-m", model, ON_TEXT, "-o", path));
    output_of(RUN("llama-imatrix", "--in-file", path, "--output-format", "dat", "-o", legacy));
    output_of(RUN("llama-imatrix", "--in-file", path, "--in-file", legacy, "-o", merged));
    struct ggml_context *weights = read_tensors(model), *once = read_tensors(path), *twice = read_tensors(merged);
    for (int column = 0; column < WIDTH; column++) {
        double want = 0;
        for (int i = 0; i < N_CHUNKS * CHUNK; i++) {
            const float *row = floats_in(weights, "token_embd.weight") + chunks[i / CHUNK][i % CHUNK] * WIDTH;
            double power = 1e-3; /* the norm's epsilon */
            for (int j = 0; j < WIDTH; j++) power += row[j] * row[j] / WIDTH;
            want += pow(row[column] * floats_in(weights, "blk.0.attn_norm.weight")[column], 2) / power;
        }
        assert_close(floats_in(once, "blk.0.attn_k.weight.in_sum2")[column], want, 2e-3);
        assert_close(floats_in(twice, "blk.0.attn_k.weight.in_sum2")[column], 2 * want, 2e-3);
    }
    assert_close(*floats_in(once, "blk.1.ffn_down.weight.counts"), N_CHUNKS * CHUNK, 0);
    assert_close(*floats_in(twice, "blk.1.ffn_down.weight.counts"), 2 * N_CHUNKS * CHUNK, 0);
    assert_null(ggml_get_tensor(once, "output.weight.in_sum2"));
    ggml_free(weights);
    ggml_free(once);
    ggml_free(twice);

    assert_contains(output_of(RUN("llama-imatrix", "--in-file", legacy, "--show-statistics")), "blk.1.ffn_down.weight");
    assert_refused(RUN("llama-quantize", "--imatrix", model, model, merged, "Q4_0"), "no importance matrix");
    assert_int_equal(truncate(legacy, 700), 0);
    assert_refused(RUN("llama-quantize", "--imatrix", legacy, model, merged, "Q4_0"), "incomplete");
}

static void each_token_counts_for_the_experts_it_chose(void **state) {
    (void)state;
    const char *experts = tiny_model_write(&(struct tiny_model){.arch = "qwen3moe"}, "experts.gguf");
    const char *path = test_scratch_path("experts-imatrix.gguf"), *small = test_scratch_path("experts-q4.gguf");
    output_of(RUN("llama-imatrix", "-m", experts, ON_TEXT, "-o", path));
    struct ggml_context *tensors = read_tensors(path);
    double count = 0, sum = 0;
    for (int e = 0; e < 8; e++) {
        count += floats_in(tensors, "blk.0.ffn_down_exps.weight.counts")[e];
        sum += floats_in(tensors, "blk.0.ffn_up_exps.weight.in_sum2")[e * WIDTH + 1];
    }
    assert_close(count, 3 * N_CHUNKS * CHUNK, 0);
    assert_close(sum, 3 * floats_in(tensors, "blk.0.ffn_gate_inp.weight.in_sum2")[1], 1e-5);
    ggml_free(tensors);
    output_of(RUN("llama-quantize", "--imatrix", path, experts, small, "Q4_0"));
    output_of(RUN("llama-quantize", "--calibrate", text, CHUNKS, experts, small, "Q4_0"));
}

static double divergence_of(const char *path, const char *base) {
    return number_after(output_of(RUN("llama-perplexity", "-m", path, "--kl-divergence-base", base, "--kl-divergence")),
                        "Mean    KLD");
}

static void calibration_lowers_the_divergence_and_meets_a_size(void **state) {
    (void)state;
    const char *small = test_scratch_path("small.gguf"), *base = test_scratch_path("whole.kld");
    output_of(RUN("llama-perplexity", "-m", model, "-f", text, "-c", "64", "--kl-divergence-base", base));
    output_of(RUN("llama-quantize", "--pure", model, small, "Q4_0"));
    const double plain = divergence_of(small, base);
    output_of(RUN("llama-quantize", "--pure", "--calibrate", text, "-c", "64", model, small, "Q4_0"));
    assert_true(divergence_of(small, base) < 0.8 * plain);

    struct stat status;
    output_of(RUN("llama-quantize", "--calibrate", text, CHUNKS, "--target-size", "100K", model, small, "Q4_0"));
    assert_int_equal(stat(small, &status), 0);
    assert_in_range(status.st_size, 95000, 100000);
    assert_true(divergence_of(small, base) < plain / 2);
}

static void the_command_line_is_llama_cpps(void **state) {
    (void)state;
    const char *path = test_scratch_path("ggml-model-Q4_K_M.gguf"), *never = test_scratch_path("never.gguf");
    output_of(RUN("llama-quantize", model, "q4_k", "2"));
    assert_int_equal(access(path, F_OK), 0);
    const char patterns[] = "\xef\xbb\xbf"
                            "attn_q=bf16\r\n\r\nffn_up=F16 \r\n";
    const char *plan = output_of(RUN("llama-quantize", "--dry-run", "--tensor-type-file",
                                     test_write_file("types.txt", patterns, strlen(patterns)), model, never, "7"));
    assert_contains(plan, "-> bf16");
    assert_contains(plan, "-> f16");
    assert_contains(plan, "-> q8_0");
    output_of(RUN("llama-quantize", TEST_FIXTURE_DIR "/checkpoints/llama", path, "Q5_0"));
    output_of(RUN("llama-perplexity", "-m", path, ON_TEXT));
    assert_refused(RUN("llama-quantize", model, never, "Q9"), "'Q9' is no quantization type");
    assert_refused(RUN("llama-quantize", model, never, "Q4_0", "--target-size", "1M"), "needs --calibrate");
    assert_refused(RUN("llama-quantize", model, never, "Q4_0", "--tensor-type", "attn=i32"), "stored as i32");
    assert_int_equal(access(never, F_OK), -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_follow_their_definitions),
        cmocka_unit_test(importances_are_sums_of_squared_inputs),
        cmocka_unit_test(each_token_counts_for_the_experts_it_chose),
        cmocka_unit_test(calibration_lowers_the_divergence_and_meets_a_size),
        cmocka_unit_test(the_command_line_is_llama_cpps),
    };
    return cmocka_run_group_tests(tests, write_inputs, NULL);
}
