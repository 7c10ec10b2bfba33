/* A case of the op suite: random operands, the call under test, and a formula in doubles for each value of its result.
 * The formulas see only the case's own numbers, never what the constructor made of them. */
#pragma once

#include "support/test.h"

#include <math.h>

enum { MAX_OPERANDS = 8, MAX_ARGUMENTS = 10 };

/* As an operand's type, this repeats the case for every type of weights, in every buffer type that takes them. */
#define ANY_WEIGHTS GGML_TYPE_COUNT

enum layout { DENSE, WITH_GAPS, TRANSPOSED };

enum filling {
    UNIFORM,  /* in [low, high), or else [-2, 2); whole numbers for an integer type */
    LOSSLESS, /* survives the rounding to bytes that a product with quantized weights applies */
    MASK,     /* a quarter are minus infinity, but none in the first column */
    SHUFFLED, /* each of 0 to ne[0] - 1 once in a row */
};

struct operand {
    enum ggml_type type;
    int64_t ne[GGML_MAX_DIMS]; /* sizes left out are 1 */
    enum layout layout;
    enum filling filling;
    double low, high;
    const double *values; /* instead of random ones */
    bool constant;        /* has no gradient */
};

/* A tensor's values in row order. */
struct array {
    int64_t ne[GGML_MAX_DIMS];
    double *values;
};

struct index {
    int64_t i[GGML_MAX_DIMS];
};

typedef const struct array *const *arrays;

struct op_case {
    const char *name;
    struct ggml_tensor *(*build)(struct ggml_context *ctx, struct ggml_tensor **x, const double *p);
    double (*expect)(arrays x, const double *p, const int64_t *i);
    struct operand operands[MAX_OPERANDS];
    int64_t shape[GGML_MAX_DIMS]; /* of the result; if left out, that of the first operand */
    double p[MAX_ARGUMENTS];
    double tolerance; /* if left out, what the result's type allows */
    bool no_gradient;
};

/* Each list ends with an empty case. */
extern const struct op_case attention_cases[], elementwise_cases[], layout_cases[], product_cases[], row_cases[],
    arrange_cases[], image_cases[], masked_cases[], training_cases[];
extern const struct op_case recurrent_cases[], scan_cases[];

#define MAYBE_UNUSED __attribute__((unused))

/* In `call`, x holds the tensors and p the arguments. In `value`, x holds their arrays, and i the result's index. */
#define DEFINE_OP(name, call, value)                                                                                   \
    static struct ggml_tensor *build_##name(struct ggml_context *ctx, MAYBE_UNUSED struct ggml_tensor **x,             \
                                            MAYBE_UNUSED const double *p) {                                            \
        return call;                                                                                                   \
    }                                                                                                                  \
    static double expect_##name(MAYBE_UNUSED arrays x, MAYBE_UNUSED const double *p, MAYBE_UNUSED const int64_t *i) {  \
        return value;                                                                                                  \
    }

#define OP(op) .name = #op, .build = build_##op, .expect = expect_##op
#define F32(...) .type = GGML_TYPE_F32, .ne = {__VA_ARGS__}
#define F16(...) .type = GGML_TYPE_F16, .ne = {__VA_ARGS__}
#define I32(...) .type = GGML_TYPE_I32, .ne = {__VA_ARGS__}
#define OF(name, ...) .type = (name), .ne = {__VA_ARGS__}
#define VALUES(...)                                                                                                    \
    .values = (const double[]) { __VA_ARGS__ }
#define NO_GRADIENT .no_gradient = true
#define NO_TOLERANCE 1e-60
#define UNROUNDED .tolerance = NO_TOLERANCE, NO_GRADIENT

/* The sum of `term` over each `k` below `end`. */
#define SUM(k, end, term)                                                                                              \
    __extension__({                                                                                                    \
        double sum_##k = 0;                                                                                            \
        for (int64_t k = 0; (k) < (end); (k)++) sum_##k += (term);                                                     \
        sum_##k;                                                                                                       \
    })

static inline int64_t count_of(const int64_t *ne) { return ne[0] * ne[1] * ne[2] * ne[3]; }

static inline struct index index_in(const int64_t *ne, int64_t n) {
    return (struct index){{n % ne[0], n / ne[0] % ne[1], n / ne[0] / ne[1] % ne[2], n / ne[0] / ne[1] / ne[2]}};
}

/* Zero outside the array. */
static inline double get(const struct array *x, int64_t i0, int64_t i1, int64_t i2, int64_t i3) {
    const int64_t *ne = x->ne;
    if (i0 < 0 || i1 < 0 || i2 < 0 || i3 < 0 || i0 >= ne[0] || i1 >= ne[1] || i2 >= ne[2] || i3 >= ne[3]) return 0;
    return x->values[((i3 * ne[2] + i2) * ne[1] + i1) * ne[0] + i0];
}

/* The array is repeated in every direction. */
static inline double at(const struct array *x, const int64_t *i) {
    return get(x, i[0] % x->ne[0], i[1] % x->ne[1], i[2] % x->ne[2], i[3] % x->ne[3]);
}

static inline double in_row(const struct array *x, const int64_t *i, int64_t column) {
    return get(x, column, i[1], i[2], i[3]);
}
