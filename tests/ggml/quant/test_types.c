/* The type table, and 16-bit floats against their definition. */
#include <math.h>

#include "support/test.h"

/* The value of a positive 16-bit float. */
static float by_definition(unsigned bits, int fraction_bits) {
    const int bias = (1 << (14 - fraction_bits)) - 1, exponent = (int)bits >> fraction_bits;
    const unsigned significand = bits % (1U << fraction_bits) + (exponent ? 1U << fraction_bits : 0);
    return ldexpf((float)significand, GGML_MAX(exponent, 1) - bias - fraction_bits);
}

static uint16_t narrow_to_bf16(float value) { return ggml_fp32_to_bf16(value).bits; }
static float widen_bf16(uint16_t bits) { return ggml_bf16_to_fp32((ggml_bf16_t){bits}); }

static void check_every_pattern(int fraction_bits, uint16_t (*narrow)(float), float (*widen)(uint16_t)) {
    const unsigned infinity = 0x8000 - (1U << fraction_bits);
    for (unsigned bits = 0; bits < infinity; bits++) {
        const float value = by_definition(bits, fraction_bits);
        const float step = by_definition(bits | 1, fraction_bits) - by_definition(bits & ~1U, fraction_bits);
        const float midpoint = value + step / 2;
        assert_true(widen(bits) == value && widen(bits | 0x8000) == -value);
        assert_int_equal(narrow(value), bits);
        assert_int_equal(narrow(-value), bits | 0x8000);
        assert_int_equal(narrow(nextafterf(midpoint, 0)), bits);
        assert_int_equal(narrow(midpoint), bits + bits % 2);
        assert_int_equal(narrow(nextafterf(midpoint, INFINITY)), bits + 1);
    }
    assert_true(widen(infinity) == INFINITY);
    assert_int_equal(narrow(-INFINITY), infinity | 0x8000);

    const union {
        uint32_t bits;
        float value;
    } barely_nan = {0x7f800001};
    assert_true(isnan(widen(narrow(barely_nan.value))) && isnan(widen(narrow(NAN))));
}

static void halves_widen_exactly_and_round_to_even(void **state) {
    (void)state;
    check_every_pattern(10, ggml_fp32_to_fp16, ggml_fp16_to_fp32);
    check_every_pattern(7, narrow_to_bf16, widen_bf16);
}

static void sizes_and_names(void **state) {
    (void)state;
    assert_int_equal(ggml_row_size(GGML_TYPE_Q4_K, 512), 288);
    assert_int_equal(ggml_type_size(GGML_TYPE_Q8_1), 36);
    assert_int_equal(ggml_type_size(GGML_TYPE_Q8_K), 292);
    assert_string_equal(ggml_type_name(GGML_TYPE_Q6_K), "q6_K");
    assert_int_equal(ggml_type_from_name("Q6_k"), GGML_TYPE_Q6_K);
    assert_int_equal(ggml_ftype_to_ggml_type(GGML_FTYPE_MOSTLY_IQ1_M), GGML_TYPE_IQ1_M);
    assert_true(ggml_is_quantized(GGML_TYPE_MXFP4) && !ggml_is_quantized(GGML_TYPE_BF16));
}

static void wrong_arguments_are_errors(void **state) {
    (void)state;
    static const int no_types[] = {-1, 4, 33, GGML_TYPE_COUNT};
    for (size_t i = 0; i < GGML_COUNTOF(no_types); i++) {
        assert_string_equal(ggml_type_name(no_types[i]), "unknown");
        assert_int_equal(ggml_row_size(no_types[i], 32), 0);
        assert_error(GGML_ERROR_INVALID, "unknown element type");
    }
    assert_int_equal(ggml_row_size(GGML_TYPE_Q4_K, 32), 0);
    assert_error(GGML_ERROR_INVALID, "not whole q4_K blocks of 256");
    assert_int_equal(ggml_row_size(GGML_TYPE_F64, INT64_MAX), 0);
    assert_error(GGML_ERROR_LIMIT, "too large");
    assert_int_equal(ggml_type_from_name("q9"), GGML_TYPE_COUNT);
    assert_error(GGML_ERROR_INVALID, "'q9'");

    float src[256] = {0}, dst[256];
    assert_int_equal(ggml_quantize_chunk(GGML_TYPE_Q8_K, src, dst, 0, 1, 256, NULL), 0);
    assert_error(GGML_ERROR_UNSUPPORTED, "no encoder for q8_K");
    assert_int_equal(ggml_quantize_chunk(GGML_TYPE_Q8_0, src, dst, 32, 1, 64, NULL), 0);
    assert_error(GGML_ERROR_INVALID, "starting at value 32");
    assert_int_equal(ggml_quantize_chunk(GGML_TYPE_Q8_0, src, dst, 0, 1, 48, NULL), 0);
    assert_error(GGML_ERROR_INVALID, "not whole");
}

static void dot_products_and_validation_take_every_type(void **state) {
    (void)state;
    enum { N = 768 };
    float ones[N], x[N], y[N], product;
    for (int i = 0; i < N; i++) ones[i] = i % 3 ? 1 : -1;
    for (enum ggml_type type = 0; type < GGML_TYPE_COUNT; type++) {
        const struct ggml_type_traits_cpu *traits = ggml_get_type_traits_cpu(type);
        assert_true(!traits->vec_dot == !ggml_get_type_traits(type)->to_float);
        if (!traits->vec_dot || ggml_quantize_requires_imatrix(type) || type == GGML_TYPE_IQ1_M) continue;
        traits->from_float(ones, x, N);
        ggml_get_type_traits_cpu(traits->vec_dot_type)->from_float(ones, y, N);
        traits->vec_dot(N, &product, 0, x, 0, y, 0, 1);
        if (!(fabsf(product / N - 1) < 0.3F)) fail_msg("%s: got %g, want %d", ggml_type_name(type), product, N);
        assert_ok(ggml_validate_row_data(type, x, ggml_row_size(type, N)));
    }
    ones[N - 1] = INFINITY;
    assert_false(ggml_validate_row_data(GGML_TYPE_F32, ones, sizeof ones));
    assert_error(GGML_ERROR_INVALID, "not finite");
    assert_false(ggml_validate_row_data(GGML_TYPE_Q8_0, ones, 33));
    assert_error(GGML_ERROR_INVALID, "not whole blocks");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(halves_widen_exactly_and_round_to_even),
        cmocka_unit_test(sizes_and_names),
        cmocka_unit_test(wrong_arguments_are_errors),
        cmocka_unit_test(dot_products_and_validation_take_every_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
