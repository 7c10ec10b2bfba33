/* The table of vector kernels. The files under kernels/ are compiled once for each instruction set and fill it.
 * Every lane of a vector is a different output, so no instruction set changes the order of a sum. */
#pragma once

#include "cpu/scan_step.h"
/* Not ggml.h, so that a new declaration there does not recompile every kernel. */
#include "ggml/op_kinds.h"
#include "ggml/types.h"

enum {
    TILE_ROWS = 64, /* weight rows that are stored and multiplied together: see pack.h */
    SLAB = 256,     /* values of a row that one kernel call covers */
    GROUP = 32,     /* the fewest inputs that share a scale */
    QUAD = 4,       /* bytes that one lane multiplies at a time */
    SHORT_RUN = 16, /* the fewest weights that share a scale */
    GROUP_QUADS = GROUP / QUAD,
    SLAB_GROUPS = SLAB / GROUP,
    SLAB_RUNS = SLAB / SHORT_RUN,
    CACHE_LINE = 64,
    MAX_MULTIPLIERS = 4,
};

/* How the integer products of a quantized type become a float. A run is a stretch of weights with one scale. */
struct arithmetic {
    int run;
    bool integer_scales; /* runs have integer scales under one float scale, and inputs share a scale across the slab */
    bool minimums;       /* each run adds a constant to its weights */
    bool wide;           /* codes are any signed byte; otherwise they are small and unsigned */
};

/* One token's inputs to a slab of quantized weights. */
struct input_slab {
    int8_t codes[SLAB];
    int32_t starts[SLAB_RUNS]; /* what a run's sum starts from, to cancel the offset of the weights' codes */
    float scales[SLAB_GROUPS];
    union {
        float scaled_sums[SLAB_GROUPS];
        int16_t sums[SLAB_RUNS]; /* with integer scales */
    };
};

/* Turns `count` floats, at most a slab, into the `size` bytes that a type's multipliers read. */
struct input_format {
    void (*prepare)(const struct input_format *format, const float *values, int count, void *slab);
    size_t size;
    const struct arithmetic *arithmetic;
    int zero; /* the weight code that means 0 */
};

/* A slab of a tile with a byte for each weight, and its scales decoded. */
struct unpacked_slab {
    _Alignas(CACHE_LINE) uint32_t quads[SLAB_GROUPS][GROUP_QUADS][TILE_ROWS];
    int32_t run_scales[SLAB_RUNS][TILE_ROWS];
    int32_t run_minimums[SLAB_RUNS / 2][TILE_ROWS]; /* two 16-bit values each */
    float scales[SLAB_RUNS][TILE_ROWS];             /* with integer scales, only the first */
    float minimums[SLAB_GROUPS][TILE_ROWS];
};

/* sums[token][row] += weights[row] . inputs[token], for the rows of a tile and `count` values. */
struct slab_product {
    const void *weights;
    size_t weight_stride; /* for float types: bytes from one value's rows to the next's */
    const void *inputs;
    size_t input_stride; /* for float types: bytes from one token to the next */
    float *sums;
    size_t sum_stride; /* floats from one token to the next */
    int count;
    const char *ahead; /* memory to prefetch meanwhile; a direct kernel for one token takes as much as it reads */
    size_t ahead_size;
};

/* Into the second-level cache, which can wait for more lines at once than the first. */
#define prefetch(address) __builtin_prefetch(address, 0, 2)

/* Lists of these go from the most tokens down to one. */
struct multiplier {
    int n_tokens;
    void (*multiply)(const struct slab_product *product);
};

struct weight_kernels {
    struct input_format input;
    int unit;                                  /* bytes of a row that stay together in a tile: 2 or 4 */
    struct multiplier direct[MAX_MULTIPLIERS]; /* read a packed tile */

    /* Only for quantized types. Past `direct_limit` tokens it pays to unpack the codes once and sweep over them. */
    void (*unpack)(const void *weights, int count, struct unpacked_slab *out);
    const struct multiplier *sweeps;
    int direct_limit;
};

/* Results may be written over an operand. */
typedef void map_kernel(float *out, const float *x, size_t n);
typedef void zip_kernel(float *out, const float *x, const float *y, size_t n);

struct encoder_rows;

struct cpu_kernels {
    const char *name;
    struct weight_kernels weights[GGML_TYPE_COUNT];

    map_kernel *unary[GGML_UNARY_OP_COUNT];
    zip_kernel *gated[GGML_GLU_OP_COUNT]; /* activation(x) * y */
    zip_kernel *add, *subtract, *multiply, *divide;
    void (*affine)(float *out, const float *x, size_t n, float scale, float bias);
    void (*clamp)(float *out, const float *x, size_t n, float min, float max);
    void (*blend)(float *x, const float *y, size_t n, float x_scale, float y_scale);
    ggml_to_float_t widen[GGML_TYPE_COUNT]; /* the type table's decoders, with faster ones for the types of pools */
    void (*to_finite_f16)(void *halves, const float *x, size_t n);
    void (*encode_rows)(const struct encoder_rows *rows);

    void (*scan)(const struct scan_step *step);
    float (*sum)(const float *x, size_t n);
    /* x / sqrt(mean(x^2) + epsilon), times `weights` unless they are NULL. */
    void (*rms_norm)(float *out, const float *x, const float *weights, size_t n, float epsilon);
    /* Replaces x by exp(scale * x - peak), where peak is the largest scale * x, and returns their sum. */
    float (*exponentiate)(float *x, size_t n, float scale, float *peak);
    /* out = x * cosines + partners * sines */
    void (*rotate)(float *out, const float *x, const float *partners, const float *cosines, const float *sines,
                   size_t n);
};

/* The best kernels that the CPU and GGML_CPU_ISA allow. */
const struct cpu_kernels *cpu_kernels(void);

/* Fills `kernels` for the instruction set at `index`, from portable up. False past the last that this CPU has. */
bool cpu_kernels_at(size_t index, struct cpu_kernels *kernels);
