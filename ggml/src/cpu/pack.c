#include "cpu/pack.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))

enum { STRIP = 16 }; /* bytes of a row that are transposed at once */

typedef uint32_t words __attribute__((vector_size(STRIP)));
typedef uint16_t halves __attribute__((vector_size(STRIP)));

static bool scale_comes_last(enum ggml_type type) {
    return type == GGML_TYPE_Q3_K || type == GGML_TYPE_Q6_K || type == GGML_TYPE_TQ1_0 || type == GGML_TYPE_TQ2_0;
}

/* The scales, and then for each half of the block its two words of low bits beside their word of high bits. */
static const struct stretch q6_k_order[] = {{48, 4, 0, 1},  {0, 8, 4, 3},   {8, 8, 5, 3},  {32, 8, 6, 3},
                                            {16, 8, 28, 3}, {24, 8, 29, 3}, {40, 8, 30, 3}};

struct tile_layout tile_layout_of(const struct cpu_kernels *kernels, enum ggml_type type, int64_t row_length) {
    struct tile_layout layout = {.unit = kernels->weights[type].unit, .row_size = ggml_row_size(type, row_length)};
    layout.block_size = GGML_MAX(ggml_type_size(type), layout.unit);
    layout.block_values = ggml_blck_size(type) * layout.block_size / ggml_type_size(type);
    const size_t n_spare = layout.block_size % layout.unit;
    layout.words_at = scale_comes_last(type) ? 0 : n_spare;
    layout.spare_at = scale_comes_last(type) ? layout.block_size - n_spare : 0;
    layout.stretches[0] = (struct stretch){0, layout.block_size / layout.unit, 0, 1};
    if (type == GGML_TYPE_Q6_K) memcpy(layout.stretches, q6_k_order, sizeof q6_k_order);
    layout.tile_size = GGML_CEIL_DIV(layout.row_size, layout.block_size) * layout.block_size * TILE_ROWS;
    layout.slab_size = SLAB / layout.block_values * layout.block_size * TILE_ROWS;
    return layout;
}

/* Transposes a square of units, a strip wide, by interleaving its two halves until each unit has found its place. */
INLINE void transpose(char *out, size_t out_stride, const char *in, size_t in_stride, size_t unit) {
    const size_t n = STRIP / unit;
    words square[STRIP / 2], mixed[STRIP / 2];
    _Pragma("GCC unroll 8") for (size_t i = 0; i < n; i++) memcpy(&square[i], in + i * in_stride, STRIP);
    _Pragma("GCC unroll 3") for (size_t round = 1; round < n; round *= 2) {
        _Pragma("GCC unroll 4") for (size_t i = 0; i < n / 2; i++) {
            const words a = square[i], b = square[i + n / 2];
            mixed[2 * i] = unit == 4 ? __builtin_shufflevector(a, b, 0, 4, 1, 5)
                                     : (words)__builtin_shufflevector((halves)a, (halves)b, 0, 8, 1, 9, 2, 10, 3, 11);
            mixed[2 * i + 1] = unit == 4
                                   ? __builtin_shufflevector(a, b, 2, 6, 3, 7)
                                   : (words)__builtin_shufflevector((halves)a, (halves)b, 4, 12, 5, 13, 6, 14, 7, 15);
        }
        _Pragma("GCC unroll 8") for (size_t i = 0; i < n; i++) square[i] = mixed[i];
    }
    _Pragma("GCC unroll 8") for (size_t i = 0; i < n; i++) memcpy(out + i * out_stride, &square[i], STRIP);
}

/* Packs `n_units` units of each of `n_rows` rows, `step` places apart. */
INLINE void pack_units(char *out, const char *rows, size_t stride, size_t n_rows, size_t n_units, size_t unit,
                       size_t step) {
    const size_t side = STRIP / unit, out_stride = TILE_ROWS * unit * step;
    size_t row = 0;
    for (; n_units >= side && row + side <= n_rows; row += side) {
        for (size_t next = 0; next < n_units; next += side) {
            const size_t i = GGML_MIN(next, n_units - side); /* the last square may overlap the one before */
            transpose(out + i * out_stride + row * unit, out_stride, rows + row * stride + i * unit, stride, unit);
        }
    }
    for (; row < n_rows; row++) {
        for (size_t i = 0; i < n_units; i++) {
            memcpy(out + i * out_stride + row * unit, rows + row * stride + i * unit, unit);
        }
    }
}

static void pack_floats(size_t unit, char *out, const char *rows, size_t stride, struct tile_part part) {
    const size_t size = part.end - part.begin, step = 2 * CACHE_LINE; /* what is written then stays in the cache */
    out += part.first_row * unit;
    for (size_t at = 0; at < size; at += step) {
        const size_t n_units = GGML_MIN(step, size - at) / unit;
        if (unit == 4) {
            pack_units(out + at * TILE_ROWS, rows + at, stride, part.n_rows, n_units, 4, 1);
        } else {
            pack_units(out + at * TILE_ROWS, rows + at, stride, part.n_rows, n_units, 2, 1);
        }
    }
    const size_t whole = size - size % unit;
    for (size_t row = 0; whole < size && row < part.n_rows; row++) {
        char *last = memset(out + whole * TILE_ROWS + row * unit, 0, unit);
        memcpy(last, rows + row * stride + whole, size - whole);
    }
}

void tile_pack(const struct tile_layout *layout, void *packed, const void *rows, size_t row_stride,
               struct tile_part part) {
    if (layout->block_size == layout->unit) {
        pack_floats(layout->unit, packed, rows, row_stride, part);
        return;
    }
    const size_t n_spare = layout->block_size % QUAD;
    for (size_t at = 0; at < part.end - part.begin; at += layout->block_size) {
        char *out = (char *)packed + at * TILE_ROWS;
        const char *in = (const char *)rows + at;
        if (n_spare == 2) pack_units(out + part.first_row * 2, in + layout->spare_at, row_stride, part.n_rows, 1, 2, 1);
        if (n_spare == 1) pack_units(out + part.first_row, in + layout->spare_at, row_stride, part.n_rows, 1, 1, 1);
        out += n_spare * TILE_ROWS + part.first_row * QUAD;
        for (const struct stretch *s = layout->stretches; s->count; s++) {
            pack_units(out + s->place * TILE_ROWS * QUAD, in + layout->words_at + s->first * QUAD, row_stride,
                       part.n_rows, s->count, QUAD, s->step);
        }
    }
}

/* Only the last unit of a row of floats can have less `room` than it needs. */
INLINE void unpack_block(const struct tile_layout *layout, const char *in, size_t row, char *out, size_t room) {
    const size_t unit = layout->unit, n_spare = layout->block_size % unit;
    if (n_spare) memcpy(out + layout->spare_at, in + row * n_spare, n_spare);
    in += n_spare * TILE_ROWS + row * unit;
    for (const struct stretch *s = layout->stretches; s->count; s++) {
        for (size_t i = 0; i < s->count; i++) {
            const char *source = in + (s->place + i * s->step) * TILE_ROWS * unit;
            char *target = out + layout->words_at + (s->first + i) * unit;
            unit == 4 && room >= 4 ? memcpy(target, source, 4) : memcpy(target, source, 2);
        }
    }
}

void tile_unpack(const struct tile_layout *layout, const void *packed, void *rows, size_t row_stride,
                 struct tile_part part) {
    const size_t size = part.end - part.begin;
    for (size_t row = 0; row < part.n_rows; row++) {
        for (size_t at = 0; at < size; at += layout->block_size) {
            unpack_block(layout, (const char *)packed + at * TILE_ROWS, part.first_row + row,
                         (char *)rows + row * row_stride + at, size - at);
        }
    }
}
