#include "backend/buffer_group.h"
#include "core/tensor.h"

struct ggml_tallocr ggml_tallocr_new(ggml_backend_buffer_t buffer) {
    if (!buffer) return (struct ggml_tallocr){0};
    const size_t alignment = buffer->type->alignment;
    return (struct ggml_tallocr){buffer, buffer->base, alignment, -(uintptr_t)buffer->base % alignment};
}

enum ggml_status ggml_tallocr_alloc(struct ggml_tallocr *talloc, struct ggml_tensor *tensor) {
    if (!REQUIRE_ARGUMENT(talloc && talloc->buffer, "allocator's buffer") || !REQUIRE_ARGUMENT(tensor, "tensor"))
        return GGML_STATUS_FAILED;
    const size_t size = ggml_backend_buffer_get_alloc_size(talloc->buffer, tensor);
    if (talloc->offset + size > talloc->buffer->size) {
        ggml_set_error(GGML_ERROR_NO_MEMORY, "the buffer is full: %s needs %zu bytes after %zu of its %zu",
                       TENSOR_TEXT(tensor), size, talloc->offset, talloc->buffer->size);
        return GGML_STATUS_ALLOC_FAILED;
    }
    const enum ggml_status status =
        ggml_backend_tensor_alloc(talloc->buffer, tensor, (char *)talloc->base + talloc->offset);
    if (status == GGML_STATUS_SUCCESS) talloc->offset += GGML_PAD(size, talloc->alignment);
    return status;
}

static bool lacks_memory(const struct ggml_tensor *tensor) { return !tensor->data && !tensor->view_src; }

static size_t padded_size(const struct ggml_tensor *tensor, ggml_backend_buffer_type_t buft) {
    return GGML_PAD(ggml_backend_buft_get_alloc_size(buft, tensor), buft->alignment);
}

#define FOR_EACH_TENSOR(tensor, ctx)                                                                                   \
    for (struct ggml_tensor * (tensor) = ggml_get_first_tensor(ctx); (tensor);                                         \
         (tensor) = ggml_get_next_tensor(ctx, tensor))

size_t ggml_backend_alloc_ctx_tensors_from_buft_size(struct ggml_context *ctx, ggml_backend_buffer_type_t buft) {
    if (!buft) return 0;
    size_t total = 0;
    FOR_EACH_TENSOR(tensor, ctx) {
        if (!lacks_memory(tensor)) continue;
        if (__builtin_add_overflow(total, padded_size(tensor, buft), &total)) return SIZE_MAX;
    }
    return total;
}

static bool check_context(struct ggml_context *ctx) {
    const struct ggml_error *error = ggml_context_error(ctx);
    if (error) return ggml_set_error(error->kind, "%s", error->message);
    FOR_EACH_TENSOR(tensor, ctx) {
        if (lacks_memory(tensor)) return true;
    }
    return ggml_set_error(GGML_ERROR_INVALID, "the context has no tensor that lacks memory");
}

/* The size of a buffer for `first` and as many of the later tensors as the type allows. */
static size_t size_from(struct ggml_context *ctx, struct ggml_tensor *first, ggml_backend_buffer_type_t buft) {
    const size_t limit = ggml_backend_buft_get_max_size(buft);
    size_t total = padded_size(first, buft);
    for (struct ggml_tensor *tensor = first; (tensor = ggml_get_next_tensor(ctx, tensor));) {
        const size_t size = lacks_memory(tensor) ? padded_size(tensor, buft) : 0;
        if (total > limit || size > limit - total) break;
        total += size;
    }
    return total;
}

/* A view comes after its owner, unless that is in another context. */
static bool place_all(struct ggml_context *ctx, ggml_backend_buffer_t group) {
    struct ggml_tallocr talloc = {0};
    FOR_EACH_TENSOR(tensor, ctx) {
        if (tensor->data || (tensor->view_src && !tensor->view_src->data)) continue;
        if (!tensor->view_src &&
            (!talloc.buffer || padded_size(tensor, group->type) > talloc.buffer->size - talloc.offset)) {
            talloc = ggml_tallocr_new(buffer_group_add(group, size_from(ctx, tensor, group->type)));
            if (!talloc.buffer) return false;
        }
        const enum ggml_status status =
            tensor->view_src ? ggml_backend_view_init(tensor) : ggml_tallocr_alloc(&talloc, tensor);
        if (status != GGML_STATUS_SUCCESS) return false;
    }
    return true;
}

ggml_backend_buffer_t ggml_backend_alloc_ctx_tensors_from_buft(struct ggml_context *ctx,
                                                               ggml_backend_buffer_type_t buft) {
    if (!check_context(ctx) || !REQUIRE_ARGUMENT(buft, "buffer type")) return NULL;
    ggml_backend_buffer_t group = buffer_group_new(buft);
    if (!group) return NULL;
    if (place_all(ctx, group)) return buffer_group_simplify(group);

    FOR_EACH_TENSOR(tensor, ctx) {
        if (!buffer_group_has(group, tensor->buffer)) continue;
        tensor->buffer = NULL;
        tensor->data = NULL;
    }
    ggml_backend_buffer_free(group);
    return NULL;
}

ggml_backend_buffer_t ggml_backend_alloc_ctx_tensors(struct ggml_context *ctx, ggml_backend_t backend) {
    return ggml_backend_alloc_ctx_tensors_from_buft(ctx, ggml_backend_get_default_buffer_type(backend));
}
