/* Ops on each value. */
#include <math.h>

#include "cpu/math.h"
#include "cpu/ops/each_row.h"

/* A row as `n` neighbouring floats, repeated if it is shorter. They are copied to `spare` only if they have to be. */
static const float *dense_row(const struct ggml_tensor *tensor, const char *row, size_t n, float *spare) {
    const size_t length = tensor->ne[0];
    if (tensor->type != GGML_TYPE_F32) {
        const ggml_to_float_t widen = ggml_get_type_traits(tensor->type)->to_float;
        for (size_t i = 0; i < length; i++) widen(row + i * tensor->nb[0], &spare[i], 1);
    } else if (length == n && tensor->nb[0] == sizeof(float)) {
        return (const float *)row;
    } else {
        for (size_t i = 0; i < length; i++) memcpy(&spare[i], row + i * tensor->nb[0], sizeof(float));
    }
    for (size_t done = length; done < n; done *= 2)
        memcpy(spare + done, spare, GGML_MIN(done, n - done) * sizeof(float));
    return spare;
}

/* Where to compute a row of the result: in its place, or else in `spare`, which store_row then moves there. */
static float *row_to_write(const struct ggml_tensor *out, struct row_index at, float *spare) {
    return out->type == GGML_TYPE_F32 && out->nb[0] == sizeof(float) ? row_at(out, at) : spare;
}

static void store_row(const struct ggml_tensor *out, struct row_index at, const float *values) {
    char *row = row_at(out, at);
    if (row == (const char *)values) return;
    const ggml_from_float_t narrow =
        out->type == GGML_TYPE_F32 ? NULL : ggml_get_type_traits(out->type)->from_float_ref;
    for (int64_t i = 0; i < out->ne[0]; i++, row += out->nb[0]) {
        if (narrow) narrow(&values[i], row, 1);
        if (!narrow) memcpy(row, &values[i], sizeof(float));
    }
}

static zip_kernel *arithmetic_kernel(const struct cpu_kernels *kernels, enum ggml_op op) {
    switch (op) {
    case GGML_OP_ADD: return kernels->add;
    case GGML_OP_SUB: return kernels->subtract;
    case GGML_OP_MUL: return kernels->multiply;
    default: return kernels->divide;
    }
}

static void arithmetic_row(const struct step *step, struct row_index at, void *memory) {
    const struct ggml_tensor *out = step->out, *a = step->node->src[0], *b = step->node->src[1];
    const size_t n = out->ne[0];
    float *spare = memory;
    float *result = row_to_write(out, at, spare);
    arithmetic_kernel(step->kernels, step->node->op)(result, dense_row(a, row_at(a, at), n, spare),
                                                     dense_row(b, repeated_row_at(b, at), n, spare + n), n);
    store_row(out, at, result);
}

bool run_arithmetic(const struct step *step, struct ggml_threadpool *pool) {
    return for_each_row(step, pool, 2 * step->out->ne[0] * sizeof(float), arithmetic_row);
}

static void scale_row(const struct step *step, struct row_index at, void *memory) {
    GGML_UNUSED(memory);
    const struct scale_params params = scale_params_of(step->node);
    step->kernels->affine(row_at(step->out, at), row_at(step->node->src[0], at), step->out->ne[0], params.scale,
                          params.bias);
}

bool run_scale(const struct step *step, struct ggml_threadpool *pool) { return for_each_row(step, pool, 0, scale_row); }

static void clamp_row(const struct step *step, struct row_index at, void *memory) {
    GGML_UNUSED(memory);
    const struct clamp_params range = clamp_params_of(step->node);
    step->kernels->clamp(row_at(step->out, at), row_at(step->node->src[0], at), step->out->ne[0], range.min, range.max);
}

bool run_clamp(const struct step *step, struct ggml_threadpool *pool) { return for_each_row(step, pool, 0, clamp_row); }

static void unary_row(const struct step *step, struct row_index at, void *memory) {
    const struct ggml_tensor *a = step->node->src[0];
    float *result = row_to_write(step->out, at, memory);
    step->kernels->unary[unary_params_of(step->node).function](result, dense_row(a, row_at(a, at), a->ne[0], memory),
                                                               a->ne[0]);
    store_row(step->out, at, result);
}

bool run_unary(const struct step *step, struct ggml_threadpool *pool) {
    return for_each_row(step, pool, step->out->ne[0] * sizeof(float), unary_row);
}

static float function_of(enum ggml_op op, float x, float constant) {
    double sine, cosine;
    switch (op) {
    case GGML_OP_SQR: return x * x;
    case GGML_OP_SQRT: return sqrtf(x);
    case GGML_OP_LOG: return (float)math_log(x);
    case GGML_OP_LEAKY_RELU: return x > 0 ? x : x * constant;
    case GGML_OP_FILL: return constant;
    default:
        math_sincos(fabsf(x) < 0x1p30F ? x : fmod(x, 2 * M_PI), &sine, &cosine);
        return (float)(op == GGML_OP_SIN ? sine : cosine);
    }
}

static void function_row(const struct step *step, struct row_index at, void *memory) {
    GGML_UNUSED(memory);
    const float *x = row_at(step->node->src[0], at), constant = constant_params_of(step->node).value;
    float *out = row_at(step->out, at);
    for (int64_t i = 0; i < step->out->ne[0]; i++) out[i] = function_of(step->node->op, x[i], constant);
}

bool run_function(const struct step *step, struct ggml_threadpool *pool) {
    return for_each_row(step, pool, 0, function_row);
}

static void glu_row(const struct step *step, struct row_index at, void *memory) {
    GGML_UNUSED(memory);
    const struct glu_params params = glu_params_of(step->node);
    const size_t n = step->out->ne[0];
    const float *first = row_at(step->node->src[0], at);
    const float *second = step->node->src[1] ? row_at(step->node->src[1], at) : first + n;
    step->kernels->gated[params.function](row_at(step->out, at), params.swapped ? second : first,
                                          params.swapped ? first : second, n);
}

bool run_glu(const struct step *step, struct ggml_threadpool *pool) { return for_each_row(step, pool, 0, glu_row); }
