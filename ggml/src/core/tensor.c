#include "core/tensor.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>

enum { FLAG_FAILED_WRITE = 1 << 30 };

static atomic_bool any_failed_write;

const char *ggml_get_name(const struct ggml_tensor *tensor) { return tensor ? tensor->name : NULL; }

struct ggml_tensor *ggml_set_name(struct ggml_tensor *tensor, const char *name) {
    return ggml_format_name(tensor, "%s", name ? name : "");
}

struct ggml_tensor *ggml_format_name(struct ggml_tensor *tensor, const char *format, ...) {
    if (!tensor) return NULL;
    char name[GGML_MAX_NAME] = ""; /* an argument may be the current name */
    va_list args;
    va_start(args, format);
    vsnprintf(name, sizeof name, format, args);
    va_end(args);
    memcpy(tensor->name, name, sizeof name);
    return tensor;
}

void ggml_set_input(struct ggml_tensor *tensor) {
    if (tensor) tensor->flags |= GGML_TENSOR_FLAG_INPUT;
}

void ggml_set_output(struct ggml_tensor *tensor) {
    if (tensor) tensor->flags |= GGML_TENSOR_FLAG_OUTPUT;
}

void *ggml_get_data(const struct ggml_tensor *tensor) { return tensor ? tensor->data : NULL; }

float *ggml_get_data_f32(const struct ggml_tensor *tensor) {
    if (!tensor) return NULL;
    if (tensor->type == GGML_TYPE_F32) return tensor->data;
    ggml_set_error(GGML_ERROR_INVALID, "%s does not hold f32 values", TENSOR_TEXT(tensor));
    return NULL;
}

struct tensor_text tensor_describe(const struct ggml_tensor *tensor) {
    struct tensor_text out = {""};
    char *at = out.text;
    if (tensor->name[0]) at += sprintf(at, "'%.*s' ", GGML_MAX_NAME - 1, tensor->name);
    at += sprintf(at, "%s {", ggml_type_name(tensor->type));
    const int n_dims = ggml_n_dims(tensor);
    for (int dim = 0; dim < n_dims; dim++)
        at += sprintf(at, "%" PRId64 "%s", tensor->ne[dim], dim + 1 < n_dims ? ", " : "}");
    return out;
}

void tensor_mark_failed_write(struct ggml_tensor *tensor) {
    if (!tensor) return;
    __atomic_fetch_or(&tensor_owner(tensor)->flags, FLAG_FAILED_WRITE, __ATOMIC_RELAXED);
    atomic_store(&any_failed_write, true);
}

void tensor_clear_failed_write(struct ggml_tensor *tensor) {
    if (tensor_has_failed_write(tensor)) tensor->flags &= ~FLAG_FAILED_WRITE;
}

bool tensor_has_failed_write(const struct ggml_tensor *tensor) { return tensor->flags & FLAG_FAILED_WRITE; }

bool tensor_any_failed_write(void) { return atomic_load(&any_failed_write); }
