/* Moves one matrix from a checkpoint to GGUF, a band of rows at a time, so that memory does not grow with its size. */
#pragma once

#include "convert/convert.h"
#include "convert/safetensors.h"

enum value_change { VALUES_KEPT, VALUES_PLUS_ONE, VALUES_NEGATIVE_EXP, VALUES_UNIT_ROWS };

/* A vector is a matrix of one column. */
struct matrix {
    int64_t tensor_id; /* the GGUF tensor that it is, or is some rows of */
    const struct stored_tensor *source;
    int64_t first; /* the value of the source that it starts at */
    int64_t rows, columns;
    int64_t row_step, column_step;        /* in the source, unless both are 0: then its rows follow each other */
    int64_t interleaved_head;             /* unless 0, the two halves of each head of this many rows are interleaved */
    int64_t n_dealt_runs, n_dealt_groups; /* unless 0, a row is so many runs, which are dealt out */
    enum value_change change;
};

/* Dealing takes the first run of each group, then the second of each, and so on. Returns the run that lands at `place`.
 */
static inline int64_t dealt_from(int64_t place, int64_t n_runs, int64_t n_groups) {
    return place % n_groups * (n_runs / n_groups) + place / n_groups;
}

/* Zero-initialise all but `options` and `total`. */
struct matrix_writer {
    const struct convert_options *options;
    uint64_t done, total; /* bytes */
    float *band, *scratch;
    size_t band_capacity, scratch_capacity;
};

bool matrix_write(struct matrix_writer *writer, const struct matrix *matrix, enum ggml_type type,
                  struct gguf_output *output);
void matrix_writer_free(struct matrix_writer *writer);
