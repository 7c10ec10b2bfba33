#include "core/context.h"
#include "core/tensor.h"

#include <inttypes.h>
#include <math.h>

struct index {
    int64_t along[GGML_MAX_DIMS];
};

/* The last index does not wrap, so an `i` out of range gives an index out of range. */
static struct index unravel(const struct ggml_tensor *tensor, int64_t i) {
    struct index index = {{0}};
    for (int dim = 0; tensor && dim < GGML_MAX_DIMS - 1 && tensor->ne[dim] > 0; dim++) {
        index.along[dim] = i % tensor->ne[dim];
        i /= tensor->ne[dim];
    }
    index.along[GGML_MAX_DIMS - 1] = i;
    return index;
}

void ggml_unravel_index(const struct ggml_tensor *tensor, int64_t i, int64_t *i0, int64_t *i1, int64_t *i2,
                        int64_t *i3) {
    const struct index index = unravel(tensor, i);
    int64_t *outputs[GGML_MAX_DIMS] = {i0, i1, i2, i3};
    for (int dim = 0; dim < GGML_MAX_DIMS; dim++) {
        if (outputs[dim]) *outputs[dim] = index.along[dim];
    }
}

static void *locate(const struct ggml_tensor *tensor, struct index index) {
    if (!tensor) return NULL;
    if (!tensor->data || (tensor->buffer && !ggml_backend_buffer_is_host(tensor->buffer))) {
        ggml_set_error(GGML_ERROR_INVALID, "%s is not in host memory", TENSOR_TEXT(tensor));
        return NULL;
    }
    char *value = tensor->data;
    for (int dim = 0; dim < GGML_MAX_DIMS; dim++) {
        const int64_t i = index.along[dim];
        if (i < 0 || i >= tensor->ne[dim]) {
            ggml_set_error(GGML_ERROR_INVALID, "index %" PRId64 " of dimension %d is outside %s", i, dim,
                           TENSOR_TEXT(tensor));
            return NULL;
        }
        value += i * tensor->nb[dim];
    }
    return value;
}

static bool refuse_type(const struct ggml_tensor *tensor) {
    return ggml_set_error(GGML_ERROR_UNSUPPORTED, "single values of %s cannot be read or written", TENSOR_TEXT(tensor));
}

static int32_t saturate(double value, int32_t highest) {
    return isnan(value) ? 0 : (int32_t)fmin(fmax(value, -1.0 - highest), highest);
}

/* A double holds every value of every type here exactly. */
static double read_value(const struct ggml_tensor *tensor, struct index index) {
    const void *at = locate(tensor, index);
    if (!at) return 0;
    switch (tensor->type) {
    case GGML_TYPE_F32: return *(const float *)at;
    case GGML_TYPE_F16: return ggml_fp16_to_fp32(*(const ggml_fp16_t *)at);
    case GGML_TYPE_BF16: return ggml_bf16_to_fp32(*(const ggml_bf16_t *)at);
    case GGML_TYPE_I8: return *(const int8_t *)at;
    case GGML_TYPE_I16: return *(const int16_t *)at;
    case GGML_TYPE_I32: return *(const int32_t *)at;
    default: refuse_type(tensor); return 0;
    }
}

static bool store(const struct ggml_tensor *tensor, void *at, double value) {
    switch (tensor->type) {
    case GGML_TYPE_F32: *(float *)at = (float)value; return true;
    case GGML_TYPE_F16: *(ggml_fp16_t *)at = ggml_fp32_to_fp16((float)value); return true;
    case GGML_TYPE_BF16: *(ggml_bf16_t *)at = ggml_fp32_to_bf16((float)value); return true;
    case GGML_TYPE_I8: *(int8_t *)at = (int8_t)saturate(value, INT8_MAX); return true;
    case GGML_TYPE_I16: *(int16_t *)at = (int16_t)saturate(value, INT16_MAX); return true;
    case GGML_TYPE_I32: *(int32_t *)at = saturate(value, INT32_MAX); return true;
    default: return refuse_type(tensor);
    }
}

static bool write_value(struct ggml_tensor *tensor, struct index index, double value) {
    void *at = locate(tensor, index);
    if (at && store(tensor, at, value)) return true;
    tensor_mark_failed_write(tensor);
    return false;
}

static struct ggml_tensor *fill(struct ggml_tensor *tensor, double value) {
    for (int64_t i = 0; i < ggml_nelements(tensor); i++) {
        if (!write_value(tensor, unravel(tensor, i), value)) return tensor;
    }
    if (tensor) tensor_clear_failed_write(tensor);
    return tensor;
}

static struct ggml_tensor *new_scalar(struct ggml_context *ctx, enum ggml_type type, double value) {
    struct ggml_tensor *scalar = ggml_new_tensor_1d(ctx, type, 1);
    return scalar && write_value(scalar, unravel(scalar, 0), value) ? scalar : context_fail(ctx);
}

struct ggml_tensor *ggml_new_f32(struct ggml_context *ctx, float value) {
    return new_scalar(ctx, GGML_TYPE_F32, value);
}

struct ggml_tensor *ggml_new_i32(struct ggml_context *ctx, int32_t value) {
    return new_scalar(ctx, GGML_TYPE_I32, value);
}

struct ggml_tensor *ggml_set_f32(struct ggml_tensor *tensor, float value) {
    return fill(tensor, value);
}

struct ggml_tensor *ggml_set_i32(struct ggml_tensor *tensor, int32_t value) {
    return fill(tensor, value);
}

struct ggml_tensor *ggml_set_zero(struct ggml_tensor *tensor) {
    if (!ggml_is_contiguous(tensor)) return fill(tensor, 0);
    ggml_backend_tensor_memset(tensor, 0, 0, ggml_nbytes(tensor));
    return tensor;
}

float ggml_get_f32_1d(const struct ggml_tensor *tensor, int i) { return (float)read_value(tensor, unravel(tensor, i)); }

int32_t ggml_get_i32_1d(const struct ggml_tensor *tensor, int i) {
    return saturate(read_value(tensor, unravel(tensor, i)), INT32_MAX);
}

void ggml_set_f32_1d(const struct ggml_tensor *tensor, int i, float value) {
    write_value((struct ggml_tensor *)tensor, unravel(tensor, i), value);
}

void ggml_set_i32_1d(const struct ggml_tensor *tensor, int i, int32_t value) {
    write_value((struct ggml_tensor *)tensor, unravel(tensor, i), value);
}

float ggml_get_f32_nd(const struct ggml_tensor *tensor, int i0, int i1, int i2, int i3) {
    return (float)read_value(tensor, (struct index){{i0, i1, i2, i3}});
}

int32_t ggml_get_i32_nd(const struct ggml_tensor *tensor, int i0, int i1, int i2, int i3) {
    return saturate(read_value(tensor, (struct index){{i0, i1, i2, i3}}), INT32_MAX);
}

void ggml_set_f32_nd(const struct ggml_tensor *tensor, int i0, int i1, int i2, int i3, float value) {
    write_value((struct ggml_tensor *)tensor, (struct index){{i0, i1, i2, i3}}, value);
}

void ggml_set_i32_nd(const struct ggml_tensor *tensor, int i0, int i1, int i2, int i3, int32_t value) {
    write_value((struct ggml_tensor *)tensor, (struct index){{i0, i1, i2, i3}}, value);
}
