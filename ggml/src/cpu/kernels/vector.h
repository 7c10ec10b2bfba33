/* What kernels are written in. ISA_HEADER names the header of the instruction set being compiled, which supplies:
 *
 *   LANES; the register tiles: SWEEP_TOKENS, FLOAT_TOKENS, and INTEGER_, LONE_ and FLOAT_ACCUMULATORS;
 *   fused(a, b, c) = a * b + c; max_float(a, b) = a > b ? a : b; max_int; largest_float and largest_int of the lanes;
 *   load_f16, store_f16, load_u16, load_u8 and store_i8, which convert LANES values;
 *   lookup(table, bytes), for 16 bytes; gather(table, lanes); dot_pairs(sums, a, b), of 16-bit halves;
 *
 * and the byte products, each of which adds a quad of weights times a quad of inputs to every lane:
 *
 *   dot_wide(sums, bias_wide(codes), inputs), whose codes are raised by WIDE_ZERO;
 *   dot_narrow(partial, codes, inputs). With NARROW_HALVES a partial sum is two 16-bit sums, of the first and the last
 *   two bytes of the quads; then the header also gives narrow_total and add_narrow_scaled.
 *
 * With MULTIPLIES_SQUARES it also gives dot_squares and trade_halves, and with PERMUTES_HALVES, permute_halves. */
#pragma once

#include ISA_HEADER

#define PASTE_(a, b) a##_##b
#define PASTE(a, b) PASTE_(a, b)
#define FOR_ISA(name) PASTE(name, ISA)

enum { TILE_VECTORS = TILE_ROWS / LANES, MAX_VECTORS = TILE_VECTORS, MAX_TOKENS = 6 };

#if !NARROW_HALVES
INLINE vint narrow_total(vint partial) { return partial; }
INLINE vint add_narrow_scaled(vint sums, vint partial, vint scales) { return sums + partial * scales; }
#endif

/* The first `count` lanes; the others are `filler`. */
INLINE vfloat load_some(const float *address, size_t count, float filler) {
    if (count >= LANES) return load(address);
    vfloat values = splat(filler);
    memcpy(&values, address, count * sizeof(float));
    return values;
}

/* Runs `out[i] = expression` over `n` floats, where the expression reads its operands through AT(pointer). */
#define MAP_FLOATS(out, n, expression)                                                                                 \
    do {                                                                                                               \
        size_t i = 0;                                                                                                  \
        for (const size_t count = LANES; i + count <= (n); i += count) store((out) + i, expression);                   \
        const size_t count = (n)-i;                                                                                    \
        if (count == 0) break;                                                                                         \
        const vfloat last = expression;                                                                                \
        memcpy((out) + i, &last, count * sizeof(float));                                                               \
    } while (0)
#define AT(pointer) load_some((pointer) + i, count, 0)

/* How many vectors of rows to multiply at once, for the registers that `n_tokens` leave. */
INLINE int vectors_for(int n_tokens, int accumulators) {
    const int most = GGML_MIN(accumulators / n_tokens, TILE_VECTORS);
    return 1 << (31 - __builtin_clz(GGML_MAX(most, 1)));
}

/* Keeps the compiler from holding on to earlier loads, for which there are no registers. */
INLINE const void *opaque(const void *pointer) {
    __asm__ volatile("" : "+r"(pointer));
    return pointer;
}

/* Spreads the prefetches of a product over its loop, so that memory stays busy and never stalls the arithmetic. */
struct prefetcher {
    const char *next;
    const char *due;
    unsigned step;
};

INLINE struct prefetcher prefetcher_for(const struct slab_product *product, unsigned n_steps) {
    return (struct prefetcher){product->ahead, product->ahead, GGML_CEIL_DIV((unsigned)product->ahead_size, n_steps)};
}

INLINE void prefetch_step(struct prefetcher *ahead) {
    for (ahead->due += ahead->step; ahead->next < ahead->due; ahead->next += CACHE_LINE) {
        prefetch(ahead->next);
    }
}

/* The same without a loop, for one token, where there is little arithmetic to hide one: step `step` of `n_steps` over
 * `size` bytes. A second fetch brings the weights that are soon due into the first-level cache. */
INLINE void stream_step(const char *weights, const char *ahead, size_t size, size_t step, size_t n_steps) {
    const size_t n_lines = GGML_CEIL_DIV(size, CACHE_LINE), end = (step + 1) * n_lines / n_steps, soon = 2048;
    UNROLLED for (size_t line = step * n_lines / n_steps; line < end; line++) {
        prefetch(ahead + line * CACHE_LINE);
        __builtin_prefetch(weights + line * CACHE_LINE + soon);
    }
}

/* Each file under kernels/ fills its share of the table. */
void FOR_ISA(fill_kernels)(struct cpu_kernels *kernels);
void FOR_ISA(fill_float_weights)(struct cpu_kernels *kernels);
void FOR_ISA(fill_simple_weights)(struct cpu_kernels *kernels);
void FOR_ISA(fill_k_weights)(struct cpu_kernels *kernels);
void FOR_ISA(fill_grid_weights)(struct cpu_kernels *kernels);
void FOR_ISA(fill_scan)(struct cpu_kernels *kernels);
void FOR_ISA(fill_rows)(struct cpu_kernels *kernels);
void FOR_ISA(fill_encoder)(struct cpu_kernels *kernels);
void FOR_ISA(fill_activations)(struct cpu_kernels *kernels);
void FOR_ISA(quantize_inputs)(const struct input_format *format, const float *values, int count, void *slab);
