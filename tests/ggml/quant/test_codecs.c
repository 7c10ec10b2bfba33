/* The decoders and encoders against the `gguf` package (tests/reference/make_format_fixtures.py). */
#include <float.h>
#include <math.h>
#include <string.h>

#include "support/random_blocks.h"

enum { N_VALUES = 2048, N_DECODERS = 27 };

static const enum ggml_type encodable[] = {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_BF16, GGML_TYPE_Q8_0,
                                           GGML_TYPE_Q4_0};

static int load_fixture(void **state) {
    struct ggml_context *tensors;
    gguf_free(gguf_init_from_file(TEST_FIXTURE_DIR "/formats/blocks.gguf", (struct gguf_init_params){.ctx = &tensors}));
    *state = tensors;
    return tensors ? 0 : -1;
}

static int free_fixture(void **state) {
    ggml_free(*state);
    return 0;
}

static const struct ggml_tensor *fixture(void **state, enum ggml_type type, const char *role) {
    for (struct ggml_tensor *tensor = ggml_get_first_tensor(*state); tensor;
         tensor = ggml_get_next_tensor(*state, tensor)) {
        char name[GGML_MAX_NAME];
        snprintf(name, sizeof name, "%s.%s", ggml_type_name(type), role);
        if (strcasecmp(name, tensor->name) == 0) return tensor;
    }
    test_fail("the fixture lacks %s.%s", ggml_type_name(type), role);
}

static void decoders_give_the_reference_values(void **state) {
    int n_checked = 0;
    for (enum ggml_type type = 0; type < GGML_TYPE_COUNT; type++) {
        const struct ggml_type_traits *traits = ggml_get_type_traits(type);
        if (!traits->to_float) continue;
        const struct ggml_tensor *blocks = fixture(state, type, "blocks");
        const float *want = fixture(state, type, "decoded")->data;
        float got[N_VALUES];
        assert_int_equal(blocks->type, type);
        traits->to_float(blocks->data, got, N_VALUES);
        for (int i = 0; i < N_VALUES; i++) {
            if (got[i] == want[i] || (isnan(got[i]) && isnan(want[i]))) continue;
            test_fail("%s, value %d: got %a, want %a", traits->type_name, i, got[i], want[i]);
        }
        n_checked++;
    }
    assert_int_equal(n_checked, N_DECODERS);
}

static void encoders_give_the_reference_bytes_in_any_chunks(void **state) {
    enum { ROW = 64, FIRST_ROWS = 5 };
    const float *input = ggml_get_tensor(*state, "input")->data;
    for (size_t i = 0; i < GGML_COUNTOF(encodable); i++) {
        const struct ggml_tensor *want = fixture(state, encodable[i], "encoded");
        float got[N_VALUES];
        size_t size =
            ggml_quantize_chunk(encodable[i], input, got, FIRST_ROWS * ROW, N_VALUES / ROW - FIRST_ROWS, ROW, NULL);
        size += ggml_quantize_chunk(encodable[i], input, got, 0, FIRST_ROWS, ROW, NULL);
        assert_int_equal(size, ggml_nbytes(want));
        assert_memory_equal(got, want->data, size);
    }
}

static void round_trip(enum ggml_type type, const float *values, float *decoded) {
    float encoded[32];
    assert_ok(ggml_quantize_chunk(type, values, encoded, 0, 1, 32, NULL));
    ggml_get_type_traits(type)->to_float(encoded, decoded, 32);
}

static void zero_constant_and_tiny_rows_stay_finite(void **state) {
    (void)state;
    static const float constants[] = {0, -0.0F, 1, -5, 1e-7F, 1e-30F, 1e-37F, FLT_MIN, -FLT_TRUE_MIN};
    for (size_t i = 0; i < GGML_COUNTOF(encodable); i++) {
        for (size_t c = 0; c < GGML_COUNTOF(constants); c++) {
            float values[32], decoded[32];
            for (int j = 0; j < 32; j++) values[j] = constants[c];
            round_trip(encodable[i], values, decoded);
            for (int j = 0; j < 32; j++) assert_true(fabsf(decoded[j] - values[j]) <= fabsf(values[j]) / 256 + 1e-7F);
        }
    }
}

static void rounding_stays_within_a_step(void **state) {
    (void)state;
    struct test_rng rng = {3};
    for (int trial = 0; trial < 2000; trial++) {
        const float largest = ldexpf(1, (int)test_random_below(&rng, 16) - 6);
        float values[32], q8[32], q4[32];
        for (int j = 0; j < 32; j++) values[j] = largest * test_random_float(&rng);
        round_trip(GGML_TYPE_Q8_0, values, q8);
        round_trip(GGML_TYPE_Q4_0, values, q4);
        for (int j = 0; j < 32; j++) {
            assert_true(fabsf(q8[j] - values[j]) <= largest * (0.5F / 127 + 0x1p-11F));
            assert_true(fabsf(q4[j] - values[j]) <= largest * (1.0F / 8 + 0x1p-11F));
        }
    }
}

static void an_infinity_or_nan_spoils_only_its_block(void **state) {
    (void)state;
    for (size_t i = 0; i < GGML_COUNTOF(encodable); i++) {
        float values[64] = {NAN, INFINITY, -INFINITY, 1, [32] = 1}, encoded[64], decoded[64];
        assert_ok(ggml_quantize_chunk(encodable[i], values, encoded, 0, 1, 64, NULL));
        ggml_get_type_traits(encodable[i])->to_float(encoded, decoded, 64);
        assert_false(isfinite(decoded[1]));
        assert_true(fabsf(decoded[32] - 1) < 1e-3F);
    }
}

static void random_blocks_are_finite_and_of_unit_size(void **state) {
    (void)state;
    struct test_rng rng = {4};
    for (enum ggml_type type = 0; type < GGML_TYPE_COUNT; type++) {
        const struct ggml_type_traits *traits = ggml_get_type_traits(type);
        if (!traits->to_float) continue;
        float blocks[N_VALUES], values[N_VALUES], largest = 0;
        test_random_blocks(&rng, type, blocks, N_VALUES);
        traits->to_float(blocks, values, N_VALUES);
        for (int i = 0; i < N_VALUES; i++) {
            if (!(fabsf(values[i]) <= 2)) test_fail("%s gave %g", traits->type_name, values[i]);
            largest = fmaxf(largest, fabsf(values[i]));
        }
        assert_true(largest > 0.4F);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decoders_give_the_reference_values),
        cmocka_unit_test(encoders_give_the_reference_bytes_in_any_chunks),
        cmocka_unit_test(zero_constant_and_tiny_rows_stay_finite),
        cmocka_unit_test(rounding_stays_within_a_step),
        cmocka_unit_test(an_infinity_or_nan_spoils_only_its_block),
        cmocka_unit_test(random_blocks_are_finite_and_of_unit_size),
    };
    return cmocka_run_group_tests(tests, load_fixture, free_fixture);
}
