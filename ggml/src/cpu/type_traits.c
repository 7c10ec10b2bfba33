/* Dot products of single rows, for programs that write ops of their own. */
#include <pthread.h>

#include "ggml.h"
#include "quant/blocks.h"

static enum ggml_type partner_of(enum ggml_type type) { return ggml_is_quantized(type) ? GGML_TYPE_F32 : type; }

static void decode_part(enum ggml_type type, const void *row, int64_t first, int64_t count, float *values) {
    ggml_get_type_traits(type)->to_float((const char *)row + ggml_row_size(type, first), values, count);
}

static float dot(enum ggml_type type, int64_t n, const void *x, const void *y) {
    float x_values[SUPER_BLOCK], y_values[SUPER_BLOCK];
    double sum = 0;
    for (int64_t first = 0; first < n; first += SUPER_BLOCK) {
        const int64_t count = GGML_MIN(SUPER_BLOCK, n - first);
        decode_part(type, x, first, count, x_values);
        decode_part(partner_of(type), y, first, count, y_values);
        for (int64_t i = 0; i < count; i++) sum += (double)x_values[i] * y_values[i];
    }
    return (float)sum;
}

/* ggml_vec_dot_t is not told the type, so every number that a type can have gets a function. */
#define TEN_NUMBERS(X, t) X(t##0) X(t##1) X(t##2) X(t##3) X(t##4) X(t##5) X(t##6) X(t##7) X(t##8) X(t##9)
#define TYPE_NUMBERS(X) TEN_NUMBERS(X, ) TEN_NUMBERS(X, 1) TEN_NUMBERS(X, 2) TEN_NUMBERS(X, 3) TEN_NUMBERS(X, 4)

#define DEFINE_DOT(number)                                                                                             \
    static void dot_##number(int n, float *s, size_t bs, const void *x, size_t bx, const void *y, size_t by,           \
                             int nrc) {                                                                                \
        GGML_UNUSED(bs + bx + by + nrc);                                                                               \
        *s = dot((enum ggml_type)(number), n, x, y);                                                                   \
    }
TYPE_NUMBERS(DEFINE_DOT)

#define LIST_DOT(number) dot_##number,
static const ggml_vec_dot_t dots[] = {TYPE_NUMBERS(LIST_DOT)};
_Static_assert(GGML_COUNTOF(dots) >= GGML_TYPE_COUNT, "a type lacks a function");

/* The last row is for numbers that are no type. */
static struct ggml_type_traits_cpu rows[GGML_TYPE_COUNT + 1];

static void fill_rows(void) {
    for (enum ggml_type type = 0; type < GGML_TYPE_COUNT; type++) {
        const struct ggml_type_traits *traits = ggml_get_type_traits(type);
        if (traits->to_float)
            rows[type] = (struct ggml_type_traits_cpu){traits->from_float_ref, dots[type], partner_of(type), 1};
    }
}

const struct ggml_type_traits_cpu *ggml_get_type_traits_cpu(enum ggml_type type) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_rows);
    return &rows[GGML_MIN((unsigned)type, GGML_TYPE_COUNT)];
}
