/* The searching encoders, judged through the decoders, which test_codecs.c checks against the `gguf` package. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "cpu/kernels.h"
#include "quant/encoder.h"
#include "quant/schemes.h"
#include "support/test.h"

enum { WIDTH = 256, HEIGHT = 5, SIZE = WIDTH * HEIGHT };

#define FOR_EACH_BLOCK_TYPE(type)                                                                                      \
    for (enum ggml_type type = 0; (type) < GGML_TYPE_COUNT; (type)++)                                                  \
        if (scheme_for(type))

static float values[SIZE], importance[WIDTH], decoded[SIZE], blocks[SIZE];

/* Bell-shaped weights, and importances over a range of 50. tests/reference/measure_peer_errors.py draws the same. */
static int draw(void **state) {
    (void)state;
    uint32_t x = 1;
    for (int i = 0; i < SIZE + WIDTH; i++) {
        float sum = -2;
        for (int k = 0; k < 4; k++) sum += (float)((x = x * 1664525 + 1013904223) >> 16) / 65536;
        if (i < SIZE) values[i] = sum / 16;
        if (i >= SIZE) importance[i - SIZE] = 0.1F + 2 * sum * sum;
    }
    return 0;
}

static void round_trip(enum ggml_type type, const float *source, int height, const float *weights) {
    assert_ok(ggml_quantize_rows(type, source, blocks, height, WIDTH, weights, NULL));
    ggml_get_type_traits(type)->to_float(blocks, decoded, height * WIDTH);
}

static double error_of(enum ggml_type type, const float *given, const float *costs) {
    round_trip(type, values, HEIGHT, given);
    double error = 0;
    for (int i = 0; i < SIZE; i++) error += pow(decoded[i] - values[i], 2) * costs[i % WIDTH];
    return error;
}

static void errors_are_no_larger_than_llama_cpps(void **state) {
    (void)state;
    FILE *file = fopen(TEST_FIXTURE_DIR "/formats/peer-errors.txt", "re");
    assert_non_null(file);
    float ones[WIDTH];
    for (int i = 0; i < WIDTH; i++) ones[i] = 1;
    char name[16];
    double limit;
    int is_weighted, n_cases = 0;
    for (; fscanf(file, "%15s %d %lf", name, &is_weighted, &limit) == 3; n_cases++) {
        const float *costs = is_weighted ? importance : ones;
        const double error = error_of(ggml_type_from_name(name), costs, costs);
        if (!(error <= limit * 1.001)) test_fail("%s, weighted %d: error %g, over %g", name, is_weighted, error, limit);
        /* With no importances at all, the encoder gives up some plain error to favour large weights. */
        assert_true(is_weighted || error_of(ggml_type_from_name(name), NULL, ones) < 1.2 * limit);
    }
    fclose(file);
    assert_int_equal(n_cases, 45);
}

static void zero_constant_and_tiny_rows_stay_finite(void **state) {
    (void)state;
    static const float constants[] = {0, -0.5F, 1e-7F, -FLT_TRUE_MIN, FLT_MAX}, importances[] = {0, 1e-42F, 1e30F};
    float rows[GGML_COUNTOF(constants) * WIDTH], weights[WIDTH];
    for (size_t i = 0; i < GGML_COUNTOF(rows); i++) rows[i] = constants[i / WIDTH];
    FOR_EACH_BLOCK_TYPE(type) {
        for (size_t k = 0; k < GGML_COUNTOF(importances); k++) {
            for (int i = 0; i < WIDTH; i++) weights[i] = i % 3 ? importances[k] : 0;
            round_trip(type, rows, GGML_COUNTOF(constants), weights);
            for (size_t i = 0; i < GGML_COUNTOF(rows); i++) {
                if (fabsf(decoded[i] - rows[i]) <= fabsf(rows[i]) + 1e-5F) continue;
                test_fail("%s made %g of %g", ggml_type_name(type), decoded[i], rows[i]);
            }
        }
    }
}

static void ternary_and_binary_weights_are_kept_exactly(void **state) {
    (void)state;
    static const enum ggml_type types[] = {GGML_TYPE_TQ1_0, GGML_TYPE_TQ2_0, GGML_TYPE_Q1_0, GGML_TYPE_MXFP4};
    struct test_rng rng = {1};
    for (size_t t = 0; t < GGML_COUNTOF(types); t++) {
        float row[WIDTH];
        for (int i = 0; i < WIDTH; i++) {
            const size_t digit =
                types[t] == GGML_TYPE_Q1_0 ? 2 * test_random_below(&rng, 2) : test_random_below(&rng, 3);
            row[i] = 0.375F * ((float)digit - 1);
        }
        round_trip(types[t], row, 1, NULL);
        for (int i = 0; i < WIDTH; i++) assert_true(decoded[i] == row[i]);
    }
}

/* Inputs in which each column is 0.9 of the one before, plus noise. */
static double correlation(int i, int j) { return pow(0.9, i > j ? i - j : j - i); }

static const float *feedback(void) {
    static float matrix[WIDTH * WIDTH];
    if (matrix[0] != 0) return matrix;
    for (int i = 0; i < WIDTH * WIDTH; i++) matrix[i] = (float)correlation(i / WIDTH, i % WIDTH);
    assert_ok(ggml_quantize_prepare_feedback(matrix, WIDTH, 0));
    return matrix;
}

static double output_error(enum ggml_type type, const float *shares) {
    assert_ok(ggml_quantize_rows(type, values, blocks, HEIGHT, WIDTH, NULL, shares));
    ggml_get_type_traits(type)->to_float(blocks, decoded, SIZE);
    double sum = 0, earlier = 0;
    for (int i = 0; i < SIZE; i++) {
        const double error = decoded[i] - values[i];
        if (i % WIDTH == 0) earlier = 0;
        sum += error * (error + 2 * earlier);
        earlier = 0.9 * (earlier + error);
    }
    return sum;
}

/* In theory the error falls to 1 - 0.9^2 of itself, while the rounding is fine. */
static void feedback_lowers_the_output_error(void **state) {
    (void)state;
    assert_true(fabsf(feedback()[0] - 0.19F) < 1e-3F && fabsf(feedback()[1] + 0.9F) < 1e-3F &&
                fabsf(feedback()[2]) < 1e-3F);
    FOR_EACH_BLOCK_TYPE(type) {
        const double bits = 8.0 * (double)ggml_row_size(type, WIDTH) / WIDTH;
        const double ratio = output_error(type, feedback()) / output_error(type, NULL);
        if (!(ratio < (bits > 4 ? 0.5 : 1))) test_fail("%s: ratio %g", ggml_type_name(type), ratio);
    }
    assert_false(ggml_quantize_prepare_feedback((float[]){1, 0, 2, 1}, 2, 0));
    assert_error(GGML_ERROR_INVALID, "positive definite");
}

static void blocks_depend_on_neither_the_cpu_nor_other_rows(void **state) {
    (void)state;
    struct cpu_kernels kernels;
    FOR_EACH_BLOCK_TYPE(type) {
        const size_t row_size = ggml_row_size(type, WIDTH);
        const float *shares = type % 2 ? feedback() : NULL;
        assert_ok(ggml_quantize_rows(type, values, blocks, HEIGHT, WIDTH, importance, shares));
        for (size_t isa = 0; cpu_kernels_at(isa, &kernels); isa++) {
            kernels.encode_rows(
                &(struct encoder_rows){type, values + WIDTH, decoded, HEIGHT - 1, WIDTH, importance, shares});
            if (memcmp((char *)blocks + row_size, decoded, (HEIGHT - 1) * row_size) == 0) continue;
            test_fail("%s differs with %s", ggml_type_name(type), kernels.name);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_are_no_larger_than_llama_cpps),
        cmocka_unit_test(zero_constant_and_tiny_rows_stay_finite),
        cmocka_unit_test(ternary_and_binary_weights_are_kept_exactly),
        cmocka_unit_test(feedback_lowers_the_output_error),
        cmocka_unit_test(blocks_depend_on_neither_the_cpu_nor_other_rows),
    };
    return cmocka_run_group_tests(tests, draw, NULL);
}
