/* The tensor table. */
#include <inttypes.h>
#include <string.h>

#include "gguf/store.h"

/* With at most 2^20 tensors, no sum of sizes and padding can then overflow. */
static const uint64_t max_tensor_size = GGML_MIN(1ULL << 42, SIZE_MAX / 4);

int64_t gguf_get_n_tensors(const struct gguf_context *ctx) { return ctx ? (int64_t)ctx->tensors.count : 0; }

int64_t gguf_find_tensor(const struct gguf_context *ctx, const char *name) {
    const struct named *found = ctx ? named_list_find(&ctx->tensors, name) : NULL;
    return found ? found->id : -1;
}

/* For a wrong number, a stand-in that holds what the getters then return. */
static const struct gguf_tensor *tensor_or_none(const struct gguf_context *ctx, int64_t tensor_id) {
    static const struct gguf_tensor none = {.tensor.type = GGML_TYPE_COUNT};
    if (tensor_id >= 0 && tensor_id < gguf_get_n_tensors(ctx)) return gguf_tensor_at(ctx, tensor_id);
    ggml_set_error(GGML_ERROR_INVALID, "there is no tensor number %" PRId64, tensor_id);
    return &none;
}

const char *gguf_get_tensor_name(const struct gguf_context *ctx, int64_t tensor_id) {
    return tensor_or_none(ctx, tensor_id)->label.name;
}

enum ggml_type gguf_get_tensor_type(const struct gguf_context *ctx, int64_t tensor_id) {
    return tensor_or_none(ctx, tensor_id)->tensor.type;
}

const int64_t *gguf_get_tensor_shape(const struct gguf_context *ctx, int64_t tensor_id) {
    const struct gguf_tensor *entry = tensor_or_none(ctx, tensor_id);
    return entry->label.name ? entry->tensor.ne : NULL;
}

size_t gguf_get_tensor_size(const struct gguf_context *ctx, int64_t tensor_id) {
    return tensor_or_none(ctx, tensor_id)->size;
}

size_t gguf_get_tensor_offset(const struct gguf_context *ctx, int64_t tensor_id) {
    return tensor_or_none(ctx, tensor_id)->offset;
}

/* Sets the strides and the size from the shape and `type`. On failure nothing changes. */
static bool set_type(struct gguf_tensor *entry, enum ggml_type type) {
    const int64_t *ne = entry->tensor.ne;
    if (ggml_blck_size(type) == 0) return ggml_set_error(GGML_ERROR_UNSUPPORTED, "unknown element type %u", type);
    size_t strides[GGML_MAX_DIMS + 1] = {ggml_type_size(type), ggml_row_size(type, ne[0])};
    if (strides[1] == 0 && ne[0] != 0) return false;

    /* A zero extent counts as one here, so that it cannot hide an overflow among the others. */
    uint64_t bound = GGML_MAX(strides[1], 1);
    for (int dim = 1; dim < GGML_MAX_DIMS; dim++) {
        if (ne[dim] < 0) return ggml_set_error(GGML_ERROR_INVALID, "dimension %d has a negative size", dim);
        if (__builtin_mul_overflow(bound, GGML_MAX(ne[dim], 1), &bound) || bound > max_tensor_size) {
            return ggml_set_error(GGML_ERROR_LIMIT, "larger than the limit of %" PRIu64 " bytes", max_tensor_size);
        }
        strides[dim + 1] = strides[dim] * ne[dim];
    }
    entry->tensor.type = type;
    memcpy(entry->tensor.nb, strides, sizeof entry->tensor.nb);
    entry->size = strides[GGML_MAX_DIMS];
    return true;
}

static void place_from(struct gguf_context *ctx, size_t first) {
    for (size_t i = first; i < ctx->tensors.count; i++) {
        const struct gguf_tensor *previous = i > 0 ? gguf_tensor_at(ctx, i - 1) : NULL;
        gguf_tensor_at(ctx, i)->offset = previous ? previous->offset + GGML_PAD(previous->size, ctx->alignment) : 0;
    }
}

void gguf_lay_out(struct gguf_context *ctx, size_t alignment) {
    ctx->alignment = alignment;
    place_from(ctx, 0);
}

static bool check_new_tensor(const struct gguf_context *ctx, const char *name, int n_dims, const int64_t *ne) {
    if (!name || !ne) return ggml_set_error(GGML_ERROR_INVALID, "the name or the shape is NULL");
    if (strlen(name) >= GGML_MAX_NAME) {
        return ggml_set_error(GGML_ERROR_LIMIT, "the name is longer than the limit of %d bytes", GGML_MAX_NAME - 1);
    }
    if (n_dims < 0 || n_dims > GGML_MAX_DIMS) {
        return ggml_set_error(GGML_ERROR_LIMIT, "%u dimensions, where the limit is %d", n_dims, GGML_MAX_DIMS);
    }
    if (ctx->tensors.count < GGUF_MAX_TENSORS) return true;
    return ggml_set_error(GGML_ERROR_LIMIT, "there are more tensors than the limit of %d", GGUF_MAX_TENSORS);
}

struct gguf_tensor *gguf_store_tensor(struct gguf_context *ctx, const char *name, enum ggml_type type, int n_dims,
                                      const int64_t *ne) {
    if (!check_new_tensor(ctx, name, n_dims, ne)) return NULL;
    struct gguf_tensor *entry = named_list_add(&ctx->tensors, name, sizeof *entry);
    if (!entry) return NULL;
    for (int dim = 0; dim < GGML_MAX_DIMS; dim++) entry->tensor.ne[dim] = dim < n_dims ? ne[dim] : 1;
    if (!set_type(entry, type)) {
        named_list_remove(&ctx->tensors, &entry->label);
        return NULL;
    }
    place_from(ctx, entry->label.id);
    return entry;
}

void gguf_declare_tensor(struct gguf_context *ctx, const char *name, enum ggml_type type, int n_dims,
                         const int64_t *ne) {
    if (ctx && !gguf_store_tensor(ctx, name, type, n_dims, ne)) gguf_mark_failed(ctx, "tensor", name);
}

static bool add_tensor(struct gguf_context *ctx, const struct ggml_tensor *tensor) {
    if (!tensor) return ggml_set_error(GGML_ERROR_INVALID, "it is NULL");
    if (!ggml_is_contiguous(tensor)) return ggml_set_error(GGML_ERROR_INVALID, "it is not contiguous");
    struct gguf_tensor *entry = gguf_store_tensor(ctx, tensor->name, tensor->type, GGML_MAX_DIMS, tensor->ne);
    if (entry) entry->tensor = *tensor;
    return entry != NULL;
}

void gguf_add_tensor(struct gguf_context *ctx, const struct ggml_tensor *tensor) {
    if (ctx && !add_tensor(ctx, tensor)) gguf_mark_failed(ctx, "tensor", tensor ? tensor->name : NULL);
}

static struct gguf_tensor *tensor_to_edit(struct gguf_context *ctx, const char *name) {
    if (!ctx) return NULL;
    struct gguf_tensor *entry = named_list_find(&ctx->tensors, name);
    if (!entry) {
        ggml_set_error(GGML_ERROR_INVALID, "there is no such tensor");
        gguf_mark_failed(ctx, "tensor", name);
    }
    return entry;
}

void gguf_set_tensor_type(struct gguf_context *ctx, const char *name, enum ggml_type type) {
    struct gguf_tensor *entry = tensor_to_edit(ctx, name);
    if (!entry) return;
    if (set_type(entry, type)) {
        place_from(ctx, entry->label.id);
    } else {
        gguf_mark_failed(ctx, "tensor", name);
    }
}

void gguf_set_tensor_data(struct gguf_context *ctx, const char *name, const void *data) {
    struct gguf_tensor *entry = tensor_to_edit(ctx, name);
    if (!entry) return;
    entry->tensor.data = (void *)data;
    entry->tensor.buffer = NULL;
}
