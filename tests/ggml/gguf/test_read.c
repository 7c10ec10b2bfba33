/* Reading a file that the `gguf` package wrote (tests/reference/make_format_fixtures.py), whole and damaged. */
#include <string.h>

#include "support/test.h"
#include "util/file.h"

#define SAMPLE TEST_FIXTURE_DIR "/formats/sample.gguf"

enum { SAMPLE_SIZE = 704, DATA_OFFSET = 576 };

struct sample {
    char bytes[SAMPLE_SIZE];
};

static struct sample sample;
static const struct gguf_init_params metadata_only = {.no_alloc = true};

static int load_sample(void **state) {
    (void)state;
    struct text text = {0};
    const bool ok = file_read(SAMPLE, SAMPLE_SIZE, &text) && text.size == SAMPLE_SIZE;
    if (ok) memcpy(sample.bytes, text.data, SAMPLE_SIZE);
    text_free(&text);
    return ok ? 0 : -1;
}

static struct gguf_context *open_bytes(const void *bytes, size_t size, struct gguf_init_params params) {
    FILE *stream = fmemopen((void *)bytes, size, "rb");
    assert_non_null(stream);
    struct gguf_context *file = gguf_init_from_file_ptr(stream, params);
    fclose(stream);
    return file;
}

static void every_kind_of_value_is_read(void **state) {
    (void)state;
    struct gguf_context *file = gguf_init_from_file(SAMPLE, metadata_only);
    assert_ok(file);
#define VALUE(type) gguf_get_val_##type(file, gguf_find_key(file, #type))
    assert_true(VALUE(u8) == 200 && VALUE(i8) == -100 && VALUE(u16) == 60000 && VALUE(i16) == -30000);
    assert_true(VALUE(u32) == 4000000000U && VALUE(i32) == -2000000000 && VALUE(f32) == 1.5F && VALUE(f64) == 0.1);
    assert_true(VALUE(u64) == (1ULL << 63) + 1 && VALUE(i64) == -(1LL << 62) && VALUE(bool));
    assert_string_equal(gguf_get_val_str(file, gguf_find_key(file, "text")), "naïve");

    const int64_t numbers = gguf_find_key(file, "numbers"), strings = gguf_find_key(file, "strings");
    assert_int_equal(gguf_get_kv_type(file, numbers), GGUF_TYPE_ARRAY);
    assert_int_equal(gguf_get_arr_type(file, numbers), GGUF_TYPE_INT32);
    assert_memory_equal(gguf_get_arr_data(file, numbers), ((int32_t[]){1, -2, 3}), 12);
    assert_int_equal(gguf_get_arr_n(file, strings), 3);
    assert_string_equal(gguf_get_arr_str(file, strings, 1), "");
    assert_int_equal(gguf_get_arr_str_size(file, strings, 2), 3);
    assert_memory_equal(gguf_get_arr_str(file, strings, 2), "a\0b", 4);
    gguf_free(file);
}

static void tensors_are_read(void **state) {
    (void)state;
    struct ggml_context *tensors;
    struct gguf_context *file = gguf_init_from_file(SAMPLE, (struct gguf_init_params){.ctx = &tensors});
    assert_ok(file);
    assert_true(gguf_get_version(file) == 3 && gguf_get_alignment(file) == 64 && gguf_get_n_tensors(file) == 2);
    assert_int_equal(gguf_get_data_offset(file), DATA_OFFSET);

    const int64_t cube = gguf_find_tensor(file, "cube");
    assert_int_equal(gguf_get_tensor_type(file, cube), GGML_TYPE_I16);
    assert_memory_equal(gguf_get_tensor_shape(file, cube), ((int64_t[]){2, 4, 4, 1}), 4 * sizeof(int64_t));
    assert_true(gguf_get_tensor_offset(file, cube) == 64 && gguf_get_tensor_size(file, cube) == 64);
    assert_int_equal(((const int16_t *)ggml_get_tensor(tensors, "cube")->data)[31], 31);
    assert_memory_equal(ggml_get_tensor(tensors, "matrix")->data, ((float[]){0, 1, 2, 3, 4, 5}), 6 * sizeof(float));
    ggml_free(tensors);
    gguf_free(file);
}

static void a_wrong_question_is_an_error(void **state) {
    (void)state;
    struct gguf_context *file = gguf_init_from_file(SAMPLE, metadata_only);
    const int64_t strings = gguf_find_key(file, "strings");
    assert_int_equal(gguf_get_val_u32(file, gguf_find_key(file, "u8")), 0);
    assert_error(GGML_ERROR_INVALID, "key 'u8' holds u8, not u32");
    assert_null(gguf_get_val_str(file, gguf_find_key(file, "absent")));
    assert_error(GGML_ERROR_INVALID, "no key number -1");
    assert_null(gguf_get_arr_data(file, strings));
    assert_error(GGML_ERROR_INVALID, "holds an array of str, not an array of numbers");
    assert_null(gguf_get_arr_str(file, strings, 3));
    assert_error(GGML_ERROR_INVALID, "has 3 strings");
    assert_null(gguf_get_tensor_name(file, 2));
    assert_error(GGML_ERROR_INVALID, "no tensor number 2");
    assert_true(gguf_get_n_kv(NULL) == 0 && gguf_find_tensor(NULL, "cube") == -1 && !gguf_get_key(NULL, 0));
    gguf_free(file);
}

static void other_files_are_named_for_what_they_are(void **state) {
    (void)state;
    assert_null(gguf_init_from_file(test_scratch_path("absent.gguf"), metadata_only));
    assert_error(GGML_ERROR_IO, "absent.gguf: No such file");
    assert_null(gguf_init_from_file(TEST_FIXTURE_DIR, metadata_only));
    assert_int_equal(ggml_last_error()->kind, GGML_ERROR_IO);
    assert_null(gguf_init_from_file(test_write_file("page.gguf", "<html>", 6), metadata_only));
    assert_error(GGML_ERROR_INVALID, "page.gguf: not a GGUF file");
    assert_null(gguf_init_from_file(test_write_file("empty.gguf", "", 0), metadata_only));
    assert_error(GGML_ERROR_INVALID, "incomplete");
    assert_null(gguf_init_from_file(TEST_FIXTURE_DIR "/formats/sample-big-endian.gguf", metadata_only));
    assert_error(GGML_ERROR_UNSUPPORTED, "big-endian");
}

/* The sample, with a number written `distance` bytes after the first occurrence of `landmark`. */
static struct gguf_context *open_patched(const char *landmark, int distance, uint64_t number, size_t size) {
    struct sample copy = sample;
    char *place = memmem(copy.bytes, SAMPLE_SIZE, landmark, strlen(landmark));
    if (!place) test_fail("the sample lacks '%s'", landmark);
    memcpy(place + strlen(landmark) + distance, &number, size);
    return open_bytes(copy.bytes, SAMPLE_SIZE, metadata_only);
}

static void each_wrong_field_has_its_message(void **state) {
    (void)state;
    static const struct {
        const char *landmark;
        int distance;
        uint64_t number;
        size_t size;
        enum ggml_error_kind kind;
        const char *message;
    } cases[] = {
        {"GGUF", 0, 1, 4, GGML_ERROR_UNSUPPORTED, "version 1 is not supported"},
        {"GGUF", 0, 4, 4, GGML_ERROR_UNSUPPORTED, "version 4 is not supported"},
        {"GGUF", 4, UINT64_MAX, 8, GGML_ERROR_LIMIT, "18446744073709551615 tensors"},
        {"GGUF", 12, 1 << 20, 8, GGML_ERROR_LIMIT, "1048576 keys"},
        {"GGUF", 20, UINT64_MAX, 8, GGML_ERROR_INVALID, "key number 0: the file is incomplete"},
        {"general.alignment", 4, 48, 4, GGML_ERROR_INVALID, "48 is not a power of two"},
        {"general.alignment", 4, 0, 4, GGML_ERROR_INVALID, "0 is not a power of two"},
        {"general.alignment", 0, GGUF_TYPE_INT32, 4, GGML_ERROR_INVALID, "must be a u32"},
        {"i16", -3, 'u', 1, GGML_ERROR_INVALID, "key 'u16': the name appears twice"},
        {"i16", -2, 0, 1, GGML_ERROR_INVALID, "NUL"},
        {"i16", 0, 13, 4, GGML_ERROR_INVALID, "unknown value type 13"},
        {"numbers", 4, GGUF_TYPE_ARRAY, 4, GGML_ERROR_UNSUPPORTED, "arrays of arrays"},
        {"numbers", 8, 1ULL << 62, 8, GGML_ERROR_INVALID, "key 'numbers': the file is incomplete"},
        {"strings", 16, UINT64_MAX, 8, GGML_ERROR_INVALID, "key 'strings': the file is incomplete"},
        {"matrix", 0, 5, 4, GGML_ERROR_LIMIT, "5 dimensions"},
        {"matrix", 4, 1ULL << 61, 8, GGML_ERROR_LIMIT, "larger than the limit"},
        {"matrix", 12, UINT64_MAX, 8, GGML_ERROR_INVALID, "negative"},
        {"matrix", 20, 4, 4, GGML_ERROR_UNSUPPORTED, "tensor 'matrix': unknown element type 4"},
        {"matrix", 20, GGML_TYPE_Q8_0, 4, GGML_ERROR_INVALID, "not whole q8_0 blocks"},
        {"matrix", 24, 32, 8, GGML_ERROR_INVALID, "offset 32 is impossible"},
        {"matrix", 24, UINT64_MAX - 63, 8, GGML_ERROR_INVALID, "impossible"},
        {"matrix", 24, 64, 8, GGML_ERROR_INVALID, "overlaps"},
        {"matrix", 24, 128, 8, GGML_ERROR_INVALID, "incomplete: it has 704 of 728 bytes"},
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        assert_null(open_patched(cases[i].landmark, cases[i].distance, cases[i].number, cases[i].size));
        assert_error(cases[i].kind, cases[i].message);
    }
}

static void version_2_and_any_true_byte_are_read(void **state) {
    (void)state;
    struct gguf_context *file = open_patched("GGUF", 0, 2, 4);
    assert_int_equal(gguf_get_version(file), 2);
    gguf_free(file);
    file = open_patched("bool", 4, 0xfe, 1);
    assert_int_equal(VALUE(bool), 1);
    gguf_free(file);
}

static void a_file_cut_anywhere_is_incomplete(void **state) {
    (void)state;
    for (size_t size = 1; size < SAMPLE_SIZE; size++) {
        struct ggml_context *tensors;
        assert_null(open_bytes(sample.bytes, size, (struct gguf_init_params){.ctx = &tensors}));
        assert_null(tensors);
        assert_error(GGML_ERROR_INVALID, "incomplete");

        struct gguf_context *file = open_bytes(sample.bytes, size, metadata_only);
        assert_int_equal(file != NULL, size == DATA_OFFSET);
        if (!file) assert_error(GGML_ERROR_INVALID, "incomplete");
        gguf_free(file);
    }
}

static void a_mutated_file_is_refused_or_consistent(void **state) {
    (void)state;
    enum { N_TRIALS = 20000 };
    static const uint8_t edges[] = {0, 1, 8, 9, 0x40, 0x7f, 0x80, 0xff};
    struct test_rng rng = {7};
    int n_opened = 0;
    for (int trial = 0; trial < N_TRIALS; trial++) {
        struct sample copy = sample;
        for (size_t left = 1 + test_random_below(&rng, 3); left > 0; left--) {
            const uint64_t byte = trial % 2 ? test_random(&rng) : edges[test_random_below(&rng, sizeof edges)];
            copy.bytes[test_random_below(&rng, DATA_OFFSET)] = (char)byte;
        }
        struct ggml_context *tensors;
        ggml_clear_error();
        struct gguf_context *file = open_bytes(copy.bytes, SAMPLE_SIZE, (struct gguf_init_params){.ctx = &tensors});
        assert_int_equal(file != NULL, ggml_last_error()->kind == GGML_ERROR_NONE);
        assert_int_not_equal(ggml_last_error()->kind, GGML_ERROR_NO_MEMORY);
        for (int64_t i = 0; i < gguf_get_n_tensors(file); i++) {
            const size_t start = gguf_get_data_offset(file) + gguf_get_tensor_offset(file, i);
            assert_true(start + gguf_get_tensor_size(file, i) <= SAMPLE_SIZE);
        }
        if (file) assert_true(gguf_get_meta_size(file) <= SAMPLE_SIZE);
        n_opened += file != NULL;
        ggml_free(tensors);
        gguf_free(file);
    }
    assert_in_range(n_opened, N_TRIALS / 10, N_TRIALS * 9 / 10);
}

static void a_stream_is_read_from_its_position(void **state) {
    (void)state;
    char bytes[5 + SAMPLE_SIZE] = "junk";
    memcpy(bytes + 5, sample.bytes, SAMPLE_SIZE);
    FILE *stream = fmemopen(bytes, sizeof bytes, "rb");
    assert_int_equal(fseek(stream, 5, SEEK_SET), 0);
    struct gguf_context *file = gguf_init_from_file_ptr(stream, metadata_only);
    assert_int_equal(gguf_get_data_offset(file), 5 + DATA_OFFSET);
    gguf_free(file);
    fclose(stream);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_value_is_read),        cmocka_unit_test(tensors_are_read),
        cmocka_unit_test(a_wrong_question_is_an_error),       cmocka_unit_test(other_files_are_named_for_what_they_are),
        cmocka_unit_test(each_wrong_field_has_its_message),   cmocka_unit_test(version_2_and_any_true_byte_are_read),
        cmocka_unit_test(a_file_cut_anywhere_is_incomplete),  cmocka_unit_test(a_mutated_file_is_refused_or_consistent),
        cmocka_unit_test(a_stream_is_read_from_its_position),
    };
    return cmocka_run_group_tests(tests, load_sample, NULL);
}
