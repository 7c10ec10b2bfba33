/* Ops on each value. */
#include "cpu/ops/each_row.h"

/* A row as `n` neighbouring floats, repeated if it is shorter. They are copied to `spare` only if they have to be. */
static const float *dense_row(const struct ggml_tensor *tensor, struct row_index at, size_t n, float *spare) {
    const char *row = row_at(tensor, at);
    const size_t length = tensor->ne[0];
    if (length == n && tensor->nb[0] == sizeof(float)) return (const float *)row;
    for (size_t i = 0; i < length; i++) memcpy(&spare[i], row + i * tensor->nb[0], sizeof(float));
    for (size_t done = length; done < n; done *= 2)
        memcpy(spare + done, spare, GGML_MIN(done, n - done) * sizeof(float));
    return spare;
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
    const struct ggml_tensor *out = step->out, *b = step->node->src[1];
    const size_t n = out->ne[0];
    float *spare = memory;
    const float *x = dense_row(step->node->src[0], at, n, spare);
    const float *y =
        dense_row(b, (struct row_index){at.i1 % b->ne[1], at.i2 % b->ne[2], at.i3 % b->ne[3]}, n, spare + n);

    char *row = row_at(out, at);
    const bool is_dense = out->nb[0] == sizeof(float);
    arithmetic_kernel(step->kernels, step->node->op)(is_dense ? (float *)row : spare, x, y, n);
    for (size_t i = 0; !is_dense && i < n; i++) memcpy(row + i * out->nb[0], &spare[i], sizeof(float));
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
    GGML_UNUSED(memory);
    map_kernel *kernel = step->kernels->unary[unary_params_of(step->node).function];
    kernel(row_at(step->out, at), row_at(step->node->src[0], at), step->out->ne[0]);
}

bool run_unary(const struct step *step, struct ggml_threadpool *pool) { return for_each_row(step, pool, 0, unary_row); }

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
