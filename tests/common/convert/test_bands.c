/* Matrices larger than one band of rows, whose every value is its own position in the checkpoint. */
#include <fcntl.h>
#include <unistd.h>

#include "convert/matrix.h"
#include "support/test.h"

enum { ROWS = 1200, COLUMNS = 1000, HEAD = 48, SKIPPED = 7 };

static bool write_matrix(struct gguf_output *output, int64_t tensor_id, void *matrix) {
    (void)tensor_id;
    struct matrix_writer writer = {.options = &(struct convert_options){0}};
    const bool ok = matrix_write(&writer, matrix, GGML_TYPE_F32, output);
    assert_true(writer.band_capacity < ROWS * COLUMNS / 2);
    matrix_writer_free(&writer);
    return ok;
}

/* Returns a context that holds the written tensor. */
static struct ggml_context *convert_matrix(bool transposed, int64_t interleaved_head) {
    static float positions[SKIPPED + ROWS * COLUMNS];
    for (size_t i = 0; i < GGML_COUNTOF(positions); i++) positions[i] = (float)i - SKIPPED;
    const struct stored_tensor source = {
        .type = GGML_TYPE_F32, .descriptor = open(test_write_file("source", positions, sizeof positions), O_RDONLY)};
    struct matrix matrix = {
        0, &source, SKIPPED, ROWS, COLUMNS, transposed, transposed ? ROWS : 0, .interleaved_head = interleaved_head};

    const char *path = test_scratch_path("matrix.gguf");
    struct gguf_context *file = gguf_init_empty();
    gguf_declare_tensor(file, "matrix", GGML_TYPE_F32, 2, (int64_t[]){COLUMNS, ROWS});
    assert_ok(gguf_write_from_source(file, path, write_matrix, &matrix));
    gguf_free(file);
    close(source.descriptor);

    struct ggml_context *tensors;
    gguf_free(gguf_init_from_file(path, (struct gguf_init_params){.ctx = &tensors}));
    assert_ok(tensors);
    return tensors;
}

static void transposing_crosses_bands(void **state) {
    (void)state;
    struct ggml_context *tensors = convert_matrix(true, 0);
    const float(*written)[COLUMNS] = ggml_get_first_tensor(tensors)->data;
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < COLUMNS; column++) assert_true(written[row][column] == column * ROWS + row);
    }
    ggml_free(tensors);
}

static void no_band_splits_a_head(void **state) {
    (void)state;
    struct ggml_context *tensors = convert_matrix(false, HEAD);
    const float(*written)[COLUMNS] = ggml_get_first_tensor(tensors)->data;
    for (int head = 0; head < ROWS; head += HEAD) {
        for (int j = 0; j < HEAD / 2; j++) {
            assert_true(written[head + 2 * j][1] == (head + j) * COLUMNS + 1);
            const int partner = head + j + HEAD / 2;
            assert_true(written[head + 2 * j + 1][COLUMNS - 1] == (partner + 1) * COLUMNS - 1);
        }
    }
    ggml_free(tensors);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transposing_crosses_bands),
        cmocka_unit_test(no_band_splits_a_head),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
