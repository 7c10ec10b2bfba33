/* Editing and writing. The expected bytes are those that the `gguf` package writes for the same contents. */
#include <glob.h>
#include <string.h>

#include "support/test.h"
#include "util/file.h"

#define SAMPLE TEST_FIXTURE_DIR "/formats/sample.gguf"

static const struct gguf_init_params metadata_only = {.no_alloc = true};

static void assert_is_sample(const char *path) {
    struct text got = {0}, want = {0};
    assert_ok(file_read(path, 1 << 20, &got) && file_read(SAMPLE, 1 << 20, &want));
    assert_int_equal(got.size, want.size);
    assert_memory_equal(got.data, want.data, want.size);
    text_free(&got);
    text_free(&want);
}

static struct gguf_context *build_sample(void) {
    static const float matrix[] = {0, 1, 2, 3, 4, 5};
    static int16_t cube[32];
    for (int i = 0; i < 32; i++) cube[i] = (int16_t)i;

    struct gguf_context *file = gguf_init_empty();
    gguf_declare_tensor(file, "matrix", GGML_TYPE_F64, 2, (int64_t[]){3, 2});
    gguf_declare_tensor(file, "cube", GGML_TYPE_I16, 3, (int64_t[]){2, 4, 4});
    gguf_set_tensor_type(file, "matrix", GGML_TYPE_F32);
    gguf_set_tensor_data(file, "matrix", matrix);
    gguf_set_tensor_data(file, "cube", cube);
    gguf_set_val_str(file, "text", "to be replaced");
    gguf_set_val_str(file, "general.architecture", "test");
    gguf_set_val_u32(file, GGUF_KEY_GENERAL_ALIGNMENT, 64);
    gguf_set_val_u8(file, "u8", 200);
    gguf_set_val_i8(file, "i8", -100);
    gguf_set_val_u16(file, "u16", 60000);
    gguf_set_val_i16(file, "i16", -30000);
    gguf_set_val_u32(file, "u32", 4000000000U);
    gguf_set_val_i32(file, "i32", -2000000000);
    gguf_set_val_f32(file, "f32", 1.5F);
    gguf_set_val_u64(file, "u64", (1ULL << 63) + 1);
    gguf_set_val_i64(file, "i64", -(1LL << 62));
    gguf_set_val_f64(file, "f64", 0.1);
    gguf_set_val_bool(file, "bool", true);
    gguf_set_val_str(file, "text", "naïve");
    gguf_set_arr_data(file, "numbers", GGUF_TYPE_INT32, (int32_t[]){1, -2, 3}, 3);
    gguf_set_arr_str_sized(file, "strings", (const char *[]){"one", "", "a\0b"}, (size_t[]){3, 0, 3}, 3);
    return file;
}

static void setters_give_the_reference_bytes(void **state) {
    (void)state;
    struct gguf_context *file = build_sample();
    const char *path = test_scratch_path("built.gguf");
    assert_int_equal(gguf_get_tensor_offset(file, 1), 64);
    assert_ok(gguf_write_to_file(file, path, false));
    assert_is_sample(path);

    struct text want = {0};
    char metadata[576];
    assert_ok(file_read(SAMPLE, 1 << 20, &want));
    assert_int_equal(gguf_get_meta_size(file), sizeof metadata);
    gguf_get_meta_data(file, metadata);
    assert_memory_equal(metadata, want.data, sizeof metadata);
    text_free(&want);
    gguf_free(file);
}

static void a_copy_through_a_backend_buffer_is_identical(void **state) {
    (void)state;
    struct ggml_context *loaded, *placed = ggml_init((struct ggml_init_params){2 * ggml_tensor_overhead(), NULL, true});
    struct gguf_context *source = gguf_init_from_file(SAMPLE, (struct gguf_init_params){.ctx = &loaded});
    struct ggml_tensor *matrix = ggml_get_tensor(loaded, "matrix");
    struct ggml_tensor *in_buffer = ggml_set_name(ggml_dup_tensor(placed, matrix), "matrix");
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors_from_buft(placed, ggml_backend_cpu_buffer_type());
    assert_ok(buffer);
    ggml_backend_tensor_set(in_buffer, matrix->data, 0, ggml_nbytes(matrix));

    struct gguf_context *copy = gguf_init_empty();
    gguf_set_kv(copy, source);
    gguf_add_tensor(copy, in_buffer);
    gguf_add_tensor(copy, ggml_get_tensor(loaded, "cube"));
    const char *path = test_scratch_path("copy.gguf");
    assert_ok(gguf_write_to_file(copy, path, false));
    assert_is_sample(path);
    gguf_free(copy);
    gguf_free(source);
    ggml_backend_buffer_free(buffer);
    ggml_free(placed);
    ggml_free(loaded);
}

static void keys_can_be_removed_and_set_from_themselves(void **state) {
    (void)state;
    struct gguf_context *file = build_sample();
    assert_int_equal(gguf_remove_key(file, GGUF_KEY_GENERAL_ALIGNMENT), 1);
    assert_int_equal(gguf_remove_key(file, GGUF_KEY_GENERAL_ALIGNMENT), -1);
    assert_int_equal(gguf_get_tensor_offset(file, 1), GGUF_DEFAULT_ALIGNMENT);
    assert_int_equal(gguf_find_key(file, "u8"), 1);

    gguf_set_val_str(file, gguf_get_key(file, 0), gguf_get_val_str(file, 0));
    gguf_set_kv(file, file);
    assert_int_equal(gguf_find_key(file, "general.architecture"), gguf_get_n_kv(file) - 1);
    assert_string_equal(gguf_get_val_str(file, gguf_get_n_kv(file) - 1), "test");
    gguf_free(file);
}

static void a_large_vocabulary_and_empty_things_round_trip(void **state) {
    (void)state;
    enum { N_TOKENS = 150000 };
    static char texts[N_TOKENS][8];
    static const char *tokens[N_TOKENS];
    for (int i = 0; i < N_TOKENS; i++) {
        snprintf(texts[i], sizeof texts[i], "%x", i);
        tokens[i] = texts[i];
    }
    struct gguf_context *file = gguf_init_empty();
    gguf_set_arr_str(file, "tokens", tokens, N_TOKENS);
    gguf_set_arr_str(file, "no strings", NULL, 0);
    gguf_set_arr_data(file, "no numbers", GGUF_TYPE_FLOAT32, NULL, 0);
    gguf_declare_tensor(file, "no rows", GGML_TYPE_Q8_0, 2, (int64_t[]){32, 0});
    const char *path = test_scratch_path("vocabulary.gguf");
    assert_ok(gguf_write_to_file(file, path, false));
    gguf_free(file);

    assert_ok(file = gguf_init_from_file(path, metadata_only));
    for (int i = 0; i < N_TOKENS; i++) assert_string_equal(gguf_get_arr_str(file, 0, i), tokens[i]);
    assert_true(gguf_get_arr_type(file, 1) == GGUF_TYPE_STRING && gguf_get_arr_n(file, 1) == 0);
    assert_true(gguf_get_arr_type(file, 2) == GGUF_TYPE_FLOAT32 && gguf_get_arr_n(file, 2) == 0);
    assert_int_equal(gguf_get_tensor_shape(file, 0)[1], 0);
    gguf_free(file);
}

static void assert_write_fails(struct gguf_context *file, enum ggml_error_kind kind, const char *message) {
    ggml_clear_error();
    assert_false(gguf_write_to_file(file, test_scratch_path("never.gguf"), true));
    assert_error(kind, message);
    gguf_free(file);
}

static void the_first_failed_edit_fails_the_write(void **state) {
    (void)state;
    struct gguf_context *file = build_sample();
    gguf_declare_tensor(file, "cube", GGML_TYPE_F32, 1, (int64_t[]){1});
    gguf_set_val_str(file, "later", NULL);
    assert_write_fails(file, GGML_ERROR_INVALID, "tensor 'cube': the name appears twice");

    gguf_set_val_u32(file = build_sample(), GGUF_KEY_GENERAL_ALIGNMENT, 3);
    assert_write_fails(file, GGML_ERROR_INVALID, "power of two");
    gguf_set_tensor_type(file = build_sample(), "matrix", GGML_TYPE_Q4_0);
    assert_write_fails(file, GGML_ERROR_INVALID, "not whole q4_0 blocks");
    gguf_set_tensor_data(file = build_sample(), "absent", "");
    assert_write_fails(file, GGML_ERROR_INVALID, "no such tensor");
    gguf_set_arr_data(file = build_sample(), "huge", GGUF_TYPE_INT64, "", SIZE_MAX / 4);
    assert_write_fails(file, GGML_ERROR_LIMIT, "key 'huge'");
    gguf_add_tensor(file = build_sample(), NULL);
    assert_write_fails(file, GGML_ERROR_INVALID, "NULL");
}

static bool append_one_byte(struct gguf_output *output, int64_t tensor_id, void *user_data) {
    (void)tensor_id, (void)user_data;
    return gguf_output_append(output, "", 1);
}

static void a_failed_write_loses_nothing(void **state) {
    (void)state;
    struct gguf_context *file = build_sample();
    const char *path = test_scratch_path("kept.gguf");
    assert_ok(gguf_write_to_file(file, path, false));

    assert_false(gguf_write_from_source(file, path, append_one_byte, NULL));
    assert_error(GGML_ERROR_INVALID, "tensor 'matrix' got 1 bytes, not 24");
    assert_false(gguf_write_to_file(file, test_scratch_path("absent/file.gguf"), false));
    assert_error(GGML_ERROR_IO, "No such file");
    assert_false(gguf_write_to_file(file, test_scratch_path("."), false));
    assert_error(GGML_ERROR_IO, "not a regular file");

    char small[100];
    FILE *full = fmemopen(small, sizeof small, "wb");
    assert_false(gguf_write_to_file_ptr(file, full, false));
    assert_int_equal(ggml_last_error()->kind, GGML_ERROR_IO);
    fclose(full);

    gguf_set_tensor_data(file, "cube", NULL);
    assert_false(gguf_write_to_file(file, path, false));
    assert_error(GGML_ERROR_INVALID, "tensor 'cube': it has no data");
    assert_is_sample(path);
    glob_t leftovers;
    assert_int_equal(glob(test_scratch_path("*.part"), 0, NULL, &leftovers), GLOB_NOMATCH);
    gguf_free(file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(setters_give_the_reference_bytes),
        cmocka_unit_test(a_copy_through_a_backend_buffer_is_identical),
        cmocka_unit_test(keys_can_be_removed_and_set_from_themselves),
        cmocka_unit_test(a_large_vocabulary_and_empty_things_round_trip),
        cmocka_unit_test(the_first_failed_edit_fails_the_write),
        cmocka_unit_test(a_failed_write_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
