#include "cpu/tile_product.h"

#include <string.h>

enum {
    STREAM_DISTANCE = 8192, /* bytes by which the prefetches of one token's product lead its reads */
    CACHED_TOKENS = 64,     /* the inputs of more than these do not stay in the second-level cache */
    INPUT_LEAD = 2,         /* calls by which the prefetches of such inputs lead */
    WIDENING_TOKENS = 64,   /* from so many on, it pays to take conversions out of the kernel, where they delay FMAs */
};

void tile_inputs_prepare(const struct input_format *format, const float *values, size_t row_length, char *inputs,
                         size_t token, size_t n_tokens) {
    const size_t stride = input_stride(format, row_length);
    for (size_t slab = 0; slab * SLAB < row_length; slab++) {
        const int count = (int)GGML_MIN(SLAB, row_length - slab * SLAB);
        format->prepare(format, values + slab * SLAB, count, inputs + (slab * n_tokens + token) * stride);
    }
}

static void prefetch_results(struct tile_results *results, size_t n_tokens) {
    for (size_t token = 0; token < n_tokens; token++, results->first += results->stride) {
        for (size_t row = 0; row < TILE_ROWS; row += CACHE_LINE / sizeof(float)) prefetch(results->first + row);
    }
}

static inline void sweep(const struct multiplier *multipliers, struct slab_product product, size_t n_tokens,
                         struct tile_results results) {
    if (n_tokens == 0) return;
    const size_t ahead_per_token = GGML_CEIL_DIV(product.ahead_size, n_tokens);
    const bool fetches_inputs = n_tokens > CACHED_TOKENS;
    const char *ahead = product.ahead;
    for (const struct multiplier *kernel = multipliers; n_tokens > 0; kernel++) {
        const size_t step = kernel->n_tokens, share = step * ahead_per_token, inputs_size = step * product.input_stride;
        product.ahead_size = fetches_inputs ? inputs_size : share;
        for (; kernel->multiply && n_tokens >= step; n_tokens -= step, ahead += share) {
            for (size_t i = 0; fetches_inputs && i < share; i += CACHE_LINE) prefetch(ahead + i);
            product.ahead = fetches_inputs ? (const char *)product.inputs + INPUT_LEAD * inputs_size : ahead;
            if (fetches_inputs && results.first) prefetch_results(&results, step);
            kernel->multiply(&product);
            product.inputs = (const char *)product.inputs + inputs_size;
            product.sums += step * product.sum_stride;
        }
    }
}

void slab_multiply(const struct multiplier *multipliers, struct slab_product product, size_t n_tokens) {
    sweep(multipliers, product, n_tokens, (struct tile_results){0});
}

/* Points the product at the packed form of the slab that starts at byte `begin` of the rows, and at what follows. */
static void locate_slab(const struct tile_product *tile, size_t begin, struct slab_memory *memory,
                        struct slab_product *product) {
    const struct tile_layout *layout = tile->layout;
    const size_t end = GGML_MIN(begin + layout->slab_size / TILE_ROWS, layout->row_size);
    product->ahead_size = (end - begin) * TILE_ROWS;
    if (!tile->stored_rows) {
        product->weights = tile->weights + begin * TILE_ROWS;
        product->ahead = end < layout->row_size ? tile->weights + end * TILE_ROWS : tile->next_weights;
        if (tile->is_in_stream && tile->n_tokens == 1)
            product->ahead = (const char *)product->weights + STREAM_DISTANCE;
        if (layout->slab_size < layout->tile_size) product->ahead_size = layout->slab_size;
        return;
    }
    if (tile->stored_rows < TILE_ROWS) memset(memory->packed, 0, layout->slab_size);
    tile_pack(layout, memory->packed, tile->weights + begin, tile->row_stride,
              (struct tile_part){0, tile->stored_rows, begin, end});
    product->weights = memory->packed;
    product->ahead = tile->next_weights + begin * TILE_ROWS; /* every slab reads all rows, so fetch a tile ahead */
}

void tile_multiply(const struct tile_product *tile, struct slab_memory *memory) {
    const struct weight_kernels *kernels = tile->kernels;
    /* A line at a time: compilers clear more with a string instruction, which is slow to start. */
    for (size_t token = 0; token < tile->n_tokens; token++) {
        for (size_t row = 0; row < TILE_ROWS; row += CACHE_LINE / sizeof(float))
            memset(tile->sums + token * tile->sum_stride + row, 0, CACHE_LINE);
    }
    const bool widens = tile->widener && tile->n_tokens >= WIDENING_TOKENS;
    if (widens) kernels = &tile->widener->weights[GGML_TYPE_F32];
    struct slab_product product = {.weight_stride = (size_t)kernels->unit * TILE_ROWS,
                                   .input_stride = input_stride(&kernels->input, tile->row_length),
                                   .sums = tile->sums,
                                   .sum_stride = tile->sum_stride};
    const bool unpacks = kernels->unpack && tile->n_tokens > (size_t)kernels->direct_limit;

    for (size_t slab = 0; slab * SLAB < tile->row_length; slab++) {
        product.count = (int)GGML_MIN(SLAB, tile->row_length - slab * SLAB);
        product.inputs = tile->inputs + slab * tile->n_tokens * product.input_stride;
        locate_slab(tile, slab * (tile->layout->slab_size / TILE_ROWS), memory, &product);
        if (unpacks) {
            kernels->unpack(product.weights, product.count, &memory->unpacked);
            product.weights = &memory->unpacked;
        } else if (widens) {
            tile->widener->widen[GGML_TYPE_F16](product.weights, memory->widened, (int64_t)product.count * TILE_ROWS);
            product.weights = memory->widened;
        }
        const bool is_last = (slab + 1) * SLAB >= tile->row_length;
        sweep(unpacks ? kernels->sweeps : kernels->direct, product, tile->n_tokens,
              is_last ? tile->results : (struct tile_results){0});
    }
}
