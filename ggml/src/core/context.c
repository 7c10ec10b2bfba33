#include "core/context.h"

#include "core/tensor.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* Precedes everything in a context's memory. */
struct ggml_object {
    alignas(GGML_MEM_ALIGN) size_t footprint;
    enum ggml_object_type type;
};

struct ggml_context {
    char *memory;
    size_t size;
    size_t used;
    bool owns_memory;
    bool no_alloc;
    struct ggml_error error;
};

enum { PADDED_TENSOR_SIZE = GGML_PAD(sizeof(struct ggml_tensor), GGML_MEM_ALIGN) };

struct ggml_context *ggml_init(struct ggml_init_params params) {
    if ((uintptr_t)params.mem_buffer % GGML_MEM_ALIGN != 0) {
        ggml_set_error(GGML_ERROR_INVALID, "a context's memory must be aligned to %d bytes", GGML_MEM_ALIGN);
        return NULL;
    }
    struct ggml_context *ctx = ggml_heap_alloc(1, sizeof *ctx);
    if (!ctx) return NULL;
    *ctx = (struct ggml_context){.memory = params.mem_buffer, .size = params.mem_size, .no_alloc = params.no_alloc};
    if (ctx->memory) return ctx;

    if (ctx->size <= PTRDIFF_MAX) {
        ctx->size = GGML_PAD(ctx->size, GGML_MEM_ALIGN);
        ctx->memory = aligned_alloc(GGML_MEM_ALIGN, GGML_MAX(ctx->size, GGML_MEM_ALIGN));
        ctx->owns_memory = true;
    }
    if (ctx->memory) return ctx;
    free(ctx);
    ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory for a context of %zu bytes", params.mem_size);
    return NULL;
}

void ggml_free(struct ggml_context *ctx) {
    if (ctx && ctx->owns_memory) free(ctx->memory);
    free(ctx);
}

void ggml_reset(struct ggml_context *ctx) {
    if (!ctx) return;
    ctx->used = 0;
    ctx->error.kind = GGML_ERROR_NONE;
}

const struct ggml_error *ggml_context_error(const struct ggml_context *ctx) {
    return ctx && ctx->error.kind != GGML_ERROR_NONE ? &ctx->error : NULL;
}

void *context_fail(struct ggml_context *ctx) {
    if (ctx && !ggml_context_error(ctx)) ctx->error = *ggml_last_error();
    return NULL;
}

size_t context_footprint(size_t size) { return sizeof(struct ggml_object) + GGML_PAD(size, GGML_MEM_ALIGN); }

size_t ggml_tensor_overhead(void) { return context_footprint(PADDED_TENSOR_SIZE); }

size_t ggml_used_mem(const struct ggml_context *ctx) { return ctx ? ctx->used : 0; }

size_t ggml_get_mem_size(const struct ggml_context *ctx) { return ctx ? ctx->size : 0; }

void *ggml_get_mem_buffer(const struct ggml_context *ctx) { return ctx ? ctx->memory : NULL; }

bool ggml_get_no_alloc(struct ggml_context *ctx) { return ctx && ctx->no_alloc; }

void ggml_set_no_alloc(struct ggml_context *ctx, bool no_alloc) {
    if (ctx) ctx->no_alloc = no_alloc;
}

void *context_add_object(struct ggml_context *ctx, size_t size, enum ggml_object_type type) {
    if (!ctx) {
        ggml_set_error(GGML_ERROR_INVALID, "the context is NULL");
        return NULL;
    }
    const size_t available = ctx->size - ctx->used;
    if (size > available || context_footprint(size) > available) {
        ggml_set_error(GGML_ERROR_NO_MEMORY, "the context is full: %zu bytes do not fit in the %zu left of its %zu",
                       size, available, ctx->size);
        return NULL;
    }
    struct ggml_object *object = (struct ggml_object *)(ctx->memory + ctx->used);
    *object = (struct ggml_object){.footprint = context_footprint(size), .type = type};
    ctx->used += object->footprint;
    return object + 1;
}

void *ggml_new_buffer(struct ggml_context *ctx, size_t nbytes) {
    void *bytes = context_add_object(ctx, nbytes, GGML_OBJECT_TYPE_WORK_BUFFER);
    return bytes ? bytes : context_fail(ctx);
}

static bool attach_view(struct ggml_tensor *view) {
    const struct ggml_tensor *source = view->view_src;
    if (source->view_src) {
        view->view_src = source->view_src;
        if (__builtin_add_overflow(view->view_offs, source->view_offs, &view->view_offs)) view->view_offs = SIZE_MAX;
    }
    if (!tensor_check_view(view)) return false;
    if (ggml_is_empty(view)) view->view_offs = 0;
    view->buffer = view->view_src->buffer;
    view->data = view->view_src->data ? (char *)view->view_src->data + view->view_offs : NULL;
    return true;
}

struct ggml_tensor *context_add_tensor(struct ggml_context *ctx, struct ggml_tensor draft) {
    if (!(draft.view_src ? attach_view(&draft) : tensor_pack_strides(&draft))) return NULL;
    const bool holds_data = !draft.view_src && !ggml_get_no_alloc(ctx);
    struct ggml_tensor *tensor =
        context_add_object(ctx, PADDED_TENSOR_SIZE + (holds_data ? ggml_nbytes(&draft) : 0), GGML_OBJECT_TYPE_TENSOR);
    if (!tensor) return NULL;
    *tensor = draft;
    if (holds_data) tensor->data = (char *)tensor + PADDED_TENSOR_SIZE;
    return tensor;
}

static struct ggml_tensor *add_leaf(struct ggml_context *ctx, struct ggml_tensor draft) {
    struct ggml_tensor *tensor = context_add_tensor(ctx, draft);
    return tensor ? tensor : context_fail(ctx);
}

struct ggml_tensor *context_refuse_null(struct ggml_context *ctx) {
    if (!ggml_context_error(ctx)) ggml_set_error(GGML_ERROR_INVALID, "a required tensor is NULL");
    return context_fail(ctx);
}

struct ggml_tensor *ggml_new_tensor(struct ggml_context *ctx, enum ggml_type type, int n_dims, const int64_t *ne) {
    if (n_dims < 1 || n_dims > GGML_MAX_DIMS || !ne) {
        ggml_set_error(GGML_ERROR_INVALID, "a tensor needs 1 to %d sizes, but got %d", GGML_MAX_DIMS, ne ? n_dims : 0);
        return context_fail(ctx);
    }
    struct ggml_tensor draft = {.type = type, .ne = {1, 1, 1, 1}};
    memcpy(draft.ne, ne, n_dims * sizeof *ne);
    return add_leaf(ctx, draft);
}

struct ggml_tensor *ggml_new_tensor_1d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0) {
    return ggml_new_tensor_4d(ctx, type, ne0, 1, 1, 1);
}

struct ggml_tensor *ggml_new_tensor_2d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0, int64_t ne1) {
    return ggml_new_tensor_4d(ctx, type, ne0, ne1, 1, 1);
}

struct ggml_tensor *ggml_new_tensor_3d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0, int64_t ne1,
                                       int64_t ne2) {
    return ggml_new_tensor_4d(ctx, type, ne0, ne1, ne2, 1);
}

struct ggml_tensor *ggml_new_tensor_4d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0, int64_t ne1,
                                       int64_t ne2, int64_t ne3) {
    return add_leaf(ctx, (struct ggml_tensor){.type = type, .ne = {ne0, ne1, ne2, ne3}});
}

struct ggml_tensor *ggml_dup_tensor(struct ggml_context *ctx, const struct ggml_tensor *src) {
    return src ? ggml_new_tensor(ctx, src->type, GGML_MAX_DIMS, src->ne) : context_refuse_null(ctx);
}

struct ggml_tensor *ggml_view_tensor(struct ggml_context *ctx, struct ggml_tensor *src) {
    if (!src) return context_refuse_null(ctx);
    struct ggml_tensor draft = {.type = src->type, .view_src = src};
    memcpy(draft.ne, src->ne, sizeof draft.ne);
    memcpy(draft.nb, src->nb, sizeof draft.nb);
    return add_leaf(ctx, draft);
}

static struct ggml_tensor *first_tensor_from(const struct ggml_context *ctx, size_t offset) {
    while (offset < ctx->used) {
        struct ggml_object *object = (struct ggml_object *)(ctx->memory + offset);
        if (object->type == GGML_OBJECT_TYPE_TENSOR) return (struct ggml_tensor *)(object + 1);
        offset += object->footprint;
    }
    return NULL;
}

struct ggml_tensor *ggml_get_first_tensor(const struct ggml_context *ctx) {
    return ctx ? first_tensor_from(ctx, 0) : NULL;
}

struct ggml_tensor *ggml_get_next_tensor(const struct ggml_context *ctx, struct ggml_tensor *tensor) {
    if (!ctx || !tensor) return NULL;
    const struct ggml_object *object = (const struct ggml_object *)tensor - 1;
    return first_tensor_from(ctx, (uintptr_t)object - (uintptr_t)ctx->memory + object->footprint);
}

struct ggml_tensor *ggml_get_tensor(struct ggml_context *ctx, const char *name) {
    for (struct ggml_tensor *tensor = ggml_get_first_tensor(ctx); tensor && name;
         tensor = ggml_get_next_tensor(ctx, tensor)) {
        if (strcmp(tensor->name, name) == 0) return tensor;
    }
    return NULL;
}

size_t ggml_get_max_tensor_size(const struct ggml_context *ctx) {
    size_t largest = 0;
    for (struct ggml_tensor *tensor = ggml_get_first_tensor(ctx); tensor; tensor = ggml_get_next_tensor(ctx, tensor)) {
        largest = GGML_MAX(largest, ggml_nbytes(tensor));
    }
    return largest;
}

void ggml_print_object(const struct ggml_object *obj) {
    if (!obj) return;
    const char *kind = obj->type == GGML_OBJECT_TYPE_GRAPH ? "a graph" : "a buffer";
    ggml_log_line(GGML_LOG_LEVEL_INFO, "%zu bytes: %s", obj->footprint,
                  obj->type == GGML_OBJECT_TYPE_TENSOR ? TENSOR_TEXT((const struct ggml_tensor *)(obj + 1)) : kind);
}

void ggml_print_objects(const struct ggml_context *ctx) {
    for (size_t offset = 0; offset < ggml_used_mem(ctx);) {
        const struct ggml_object *object = (const struct ggml_object *)(ctx->memory + offset);
        ggml_print_object(object);
        offset += object->footprint;
    }
}
