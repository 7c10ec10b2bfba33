#include "runtime/residents.h"

#include <stdlib.h>

enum { MIB = 1 << 20 };

bool residents_add(struct residents *residents, struct ggml_tensor *tensor, ggml_backend_buffer_type_t type) {
    if (!tensor || !GGML_RESERVE(residents->items, residents->capacity, residents->count + 1)) return false;
    residents->items[residents->count++] = (struct resident){tensor, type};
    return true;
}

/* The bytes of the residents from `first` on that share its type, for as many as fit in `limit`; `end` follows the
 * last. */
static size_t measure(const struct residents *residents, size_t first, size_t limit, size_t *end) {
    ggml_backend_buffer_type_t type = residents->items[first].type;
    size_t total = 0;
    for (*end = first; *end < residents->count; ++*end) {
        const struct resident *resident = &residents->items[*end];
        if (resident->type != type) continue;
        const size_t size =
            GGML_PAD(ggml_backend_buft_get_alloc_size(type, resident->tensor), ggml_backend_buft_get_alignment(type));
        if (*end > first && (total > limit || size > limit - total)) break;
        total += size;
    }
    return total;
}

/* A failure names the size of one buffer, which may be only a part. */
static bool mention_total(const struct residents *residents, ggml_backend_buffer_type_t type, size_t failed_size) {
    size_t first = 0, end;
    while (residents->items[first].type != type) first++;
    const size_t total = measure(residents, first, SIZE_MAX, &end);
    return total > failed_size && ggml_prefix_error("%zu MiB in all", GGML_CEIL_DIV(total, MIB));
}

static bool allocate_from(struct residents *residents, size_t first, enum ggml_backend_buffer_usage usage) {
    ggml_backend_buffer_type_t type = residents->items[first].type;
    size_t end;
    const size_t size = measure(residents, first, ggml_backend_buft_get_max_size(type), &end);
    if (!GGML_RESERVE(residents->buffers, residents->buffer_capacity, residents->n_buffers + 1)) return false;
    ggml_backend_buffer_t buffer = ggml_backend_buft_alloc_buffer(type, size);
    if (!buffer) return mention_total(residents, type, size);
    residents->buffers[residents->n_buffers++] = buffer;
    ggml_backend_buffer_set_usage(buffer, usage);

    struct ggml_tallocr allocator = ggml_tallocr_new(buffer);
    for (const struct resident *resident = residents->items + first; resident < residents->items + end; resident++) {
        if (resident->type == type && ggml_tallocr_alloc(&allocator, resident->tensor) != GGML_STATUS_SUCCESS)
            return false;
    }
    return true;
}

bool residents_allocate(struct residents *residents, enum ggml_backend_buffer_usage usage) {
    for (size_t i = 0; i < residents->count; i++) {
        if (!residents->items[i].tensor->buffer && !allocate_from(residents, i, usage)) return false;
    }
    return true;
}

void residents_clear(const struct residents *residents) {
    for (size_t i = 0; i < residents->n_buffers; i++) ggml_backend_buffer_clear(residents->buffers[i], 0);
}

void residents_release(struct residents *residents) {
    for (size_t i = 0; i < residents->n_buffers; i++) ggml_backend_buffer_free(residents->buffers[i]);
    free(residents->buffers);
    free(residents->items);
}

/* Returns the error that it clears, so that a success can leave it as it was. */
static struct ggml_error begin_watch(void) {
    const struct ggml_error before = *ggml_last_error();
    ggml_clear_error();
    return before;
}

static bool end_watch(const struct ggml_error *before) {
    if (ggml_last_error()->kind != GGML_ERROR_NONE) return false;
    if (before->kind != GGML_ERROR_NONE) ggml_set_error(before->kind, "%s", before->message);
    return true;
}

bool tensor_read(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size) {
    const struct ggml_error before = begin_watch();
    ggml_backend_tensor_get(tensor, data, offset, size);
    return end_watch(&before);
}

bool tensor_write(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size) {
    const struct ggml_error before = begin_watch();
    ggml_backend_tensor_set(tensor, data, offset, size);
    return end_watch(&before);
}

static struct ggml_tensor slice_of(struct ggml_tensor *tensor, int dim, int64_t index) {
    struct ggml_tensor slice = *tensor;
    slice.ne[dim] = 1;
    slice.view_src = tensor;
    slice.view_offs = index * tensor->nb[dim];
    ggml_backend_view_init(&slice);
    return slice;
}

void tensor_copy_slice(struct ggml_tensor *tensor, int dim, int64_t from, int64_t to) {
    struct ggml_tensor source = slice_of(tensor, dim, from), target = slice_of(tensor, dim, to);
    ggml_backend_tensor_copy(&source, &target);
}
