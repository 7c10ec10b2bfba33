/* Moves one matrix from a checkpoint to GGUF, a band of rows at a time, so that memory does not grow with its size. */
#pragma once

#include "convert/convert.h"
#include "convert/safetensors.h"

/* A vector is a matrix of one column. */
struct matrix {
    int64_t tensor_id; /* the GGUF tensor that it is, or is one expert of */
    const struct stored_tensor *source;
    int64_t first; /* the value of the source that it starts at */
    int64_t rows, columns;
    bool transposed;
    int64_t interleaved_head; /* unless 0, the two halves of each head of this many rows are interleaved */
};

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
