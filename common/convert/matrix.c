#include "convert/matrix.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BAND_VALUES = 1 << 19, F16_MAX = 65504 };

static bool read_transposed(const struct matrix *matrix, int64_t first_row, int64_t n_rows, float *band,
                            float *scratch) {
    const int64_t step = matrix->row_step;
    for (int64_t column = 0; column < matrix->columns; column++) {
        if (!safetensors_read(matrix->source, matrix->first + column * matrix->column_step + first_row * step,
                              (n_rows - 1) * step + 1, scratch)) {
            return false;
        }
        for (int64_t row = 0; row < n_rows; row++) band[row * matrix->columns + column] = scratch[row * step];
    }
    return true;
}

static bool read_spaced_rows(const struct matrix *matrix, int64_t first_row, int64_t n_rows, float *band) {
    bool ok = true;
    for (int64_t row = 0; ok && row < n_rows; row++) {
        ok = safetensors_read(matrix->source, matrix->first + (first_row + row) * matrix->row_step, matrix->columns,
                              band + row * matrix->columns);
    }
    return ok;
}

/* transformers rotates value j of a head with value j + size/2; GGUF's llama rotates neighbours. */
static void interleave_heads(const struct matrix *matrix, int64_t n_rows, const float *src, float *dst) {
    const int64_t head = matrix->interleaved_head, columns = matrix->columns;
    for (int64_t row = 0; row < n_rows; row++) {
        const int64_t within = row % head, from = row - within + within / 2 + within % 2 * (head / 2);
        memcpy(dst + row * columns, src + from * columns, columns * sizeof(float));
    }
}

static void deal_runs(const struct matrix *matrix, int64_t n_rows, const float *src, float *dst) {
    const int64_t n_runs = matrix->n_dealt_runs, run = matrix->columns / n_runs;
    for (int64_t i = 0; i < n_rows * n_runs; i++) {
        const int64_t from = i - i % n_runs + dealt_from(i % n_runs, n_runs, matrix->n_dealt_groups);
        memcpy(dst + i * run, src + from * run, run * sizeof(float));
    }
}

static bool read_band(const struct matrix *matrix, int64_t first_row, int64_t n_rows, float *band, float *scratch) {
    if (matrix->column_step == 1) return read_spaced_rows(matrix, first_row, n_rows, band);
    if (matrix->row_step) return read_transposed(matrix, first_row, n_rows, band, scratch);
    const int64_t first = matrix->first + first_row * matrix->columns, count = n_rows * matrix->columns;
    const bool is_reordered = matrix->interleaved_head || matrix->n_dealt_runs;
    if (!safetensors_read(matrix->source, first, count, is_reordered ? scratch : band)) return false;
    if (matrix->interleaved_head) interleave_heads(matrix, n_rows, scratch, band);
    if (matrix->n_dealt_runs) deal_runs(matrix, n_rows, scratch, band);
    return true;
}

static void change_row(enum value_change change, float *values, int64_t count) {
    double square = DBL_MIN;
    for (int64_t i = 0; change == VALUES_UNIT_ROWS && i < count; i++) square += (double)values[i] * values[i];
    for (int64_t i = 0; change != VALUES_KEPT && i < count; i++) {
        const double value = values[i];
        values[i] = (float)(change == VALUES_PLUS_ONE    ? value + 1
                            : change == VALUES_UNIT_ROWS ? value / sqrt(square)
                                                         : -exp(value));
    }
}

static bool check_range(const float *values, int64_t count, enum ggml_type type) {
    const float limit = type == GGML_TYPE_F16 ? F16_MAX : type == GGML_TYPE_Q8_0 ? 127.0F * F16_MAX : FLT_MAX;
    for (int64_t i = 0; i < count; i++) {
        if (fabsf(values[i]) <= limit) continue;
        if (!isfinite(values[i])) return ggml_set_error(GGML_ERROR_INVALID, "it holds an infinity or a NaN");
        return ggml_set_error(GGML_ERROR_INVALID, "it holds %g, too large for %s; convert to bf16 or f32", values[i],
                              ggml_type_name(type));
    }
    return true;
}

static bool report(struct matrix_writer *writer, size_t n_bytes) {
    const struct convert_options *options = writer->options;
    writer->done += n_bytes;
    if (!options->progress || options->progress(writer->done, writer->total, options->user_data)) return true;
    return ggml_set_error(GGML_ERROR_CANCELLED, "the conversion was cancelled");
}

bool matrix_write(struct matrix_writer *writer, const struct matrix *matrix, enum ggml_type type,
                  struct gguf_output *output) {
    const int64_t unit = GGML_MAX(matrix->interleaved_head, 1);
    const int64_t band_rows = GGML_MAX(BAND_VALUES / matrix->columns / unit, 1) * unit;
    if (!GGML_RESERVE(writer->band, writer->band_capacity, band_rows * matrix->columns) ||
        !GGML_RESERVE(writer->scratch, writer->scratch_capacity,
                      band_rows * GGML_MAX(matrix->columns, matrix->row_step))) {
        return false;
    }
    for (int64_t row = 0; row < matrix->rows; row += band_rows) {
        const int64_t n_rows = GGML_MIN(band_rows, matrix->rows - row);
        const bool is_read = read_band(matrix, row, n_rows, writer->band, writer->scratch);
        for (int64_t i = 0; is_read && i < n_rows; i++)
            change_row(matrix->change, writer->band + i * matrix->columns, matrix->columns);
        if (!is_read || !check_range(writer->band, n_rows * matrix->columns, type)) {
            return ggml_prefix_error("from '%s'", matrix->source->name);
        }
        const size_t size = ggml_quantize_chunk(type, writer->band, writer->scratch, 0, n_rows, matrix->columns, NULL);
        if (size == 0 || !gguf_output_append(output, writer->scratch, size) || !report(writer, size)) return false;
    }
    return true;
}

void matrix_writer_free(struct matrix_writer *writer) {
    free(writer->band);
    free(writer->scratch);
}
