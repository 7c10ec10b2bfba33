/* The packed order of a matrix. Its rows go in tiles of TILE_ROWS, the last padded with zeros. A tile holds its rows'
 * first blocks, then their second, and so on. Within those come a block's odd bytes, which are its scale, and then
 * its words in the order of their use, each for all rows. So a vector load gives the same word of neighbouring rows.
 * A float type's block is one unit, of 2 or 4 bytes. */
#pragma once

#include "cpu/kernels.h"
#include "ggml.h"

/* Words [first, first + count) of a stored block go to places `place`, `place + step`, and so on. */
struct stretch {
    uint8_t first, count, place, step;
};

struct tile_layout {
    size_t unit;
    size_t block_size;
    size_t block_values;
    size_t words_at; /* where a stored block's words begin, and where its odd bytes do */
    size_t spare_at;
    struct stretch stretches[8]; /* ended by an empty one */
    size_t row_size;             /* as stored */
    size_t tile_size;            /* packed */
    size_t slab_size;            /* of a tile */
};

struct tile_layout tile_layout_of(const struct cpu_kernels *kernels, enum ggml_type type, int64_t row_length);

/* Bytes [begin, end) of rows [first_row, first_row + n_rows) of a tile. The bytes are whole blocks or end the row. */
struct tile_part {
    size_t first_row, n_rows;
    size_t begin, end;
};

/* `packed` is where byte `part.begin` of the tile's rows starts, and `rows` the first stored byte of the part. */
void tile_pack(const struct tile_layout *layout, void *packed, const void *rows, size_t row_stride,
               struct tile_part part);
void tile_unpack(const struct tile_layout *layout, const void *packed, void *rows, size_t row_stride,
                 struct tile_part part);

/* Whether a tensor is in the packed buffer type, and the packed size of each of its matrices. */
bool tensor_is_packed(const struct ggml_tensor *tensor);

static inline size_t packed_matrix_size(const struct tile_layout *layout, int64_t n_rows) {
    return GGML_CEIL_DIV((size_t)n_rows, TILE_ROWS) * layout->tile_size;
}

/* Copies row `row` of matrix number `matrix` of a packed tensor in its stored form. */
void packed_read_row(const struct ggml_tensor *tensor, const struct tile_layout *layout, size_t matrix, size_t row,
                     void *out);
