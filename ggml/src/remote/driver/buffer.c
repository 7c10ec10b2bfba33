/* Buffers on a worker. Their addresses here are only names: no memory lies behind them. */
#include "remote/driver/describe.h"
#include "remote/driver/device.h"

#include <stdlib.h>

/* A smaller piece of weights is sent sooner than it is looked up. */
enum { MIN_CACHED_SIZE = 32 << 10 };

/* Above all that a process can map, so that no buffer seems to overlap another. */
static atomic_uintptr_t next_address = (uintptr_t)1 << 60;

static struct peer *peer_of(ggml_backend_buffer_type_t type) {
    return ((struct remote_buffer_type *)type->context)->peer;
}

uint64_t remote_handle_of(ggml_backend_buffer_t buffer) { return *(const uint64_t *)buffer->context; }

uint64_t remote_place_of(const struct ggml_tensor *owner) {
    return (uintptr_t)owner->data - (uintptr_t)owner->buffer->base;
}

struct byte_range remote_range_of(const struct ggml_tensor *tensor, size_t offset, size_t size) {
    const struct ggml_tensor *owner = tensor->view_src ? tensor->view_src : tensor;
    return (struct byte_range){describe_shape(owner), remote_place_of(owner),
                               offset + (tensor->view_src ? tensor->view_offs : 0), GGML_MIN(size, MAX_TRANSFER)};
}

static bool write_piece(ggml_backend_buffer_t buffer, struct byte_range range, const void *data) {
    struct peer *peer = peer_of(buffer->type);
    struct message message = {REQUEST_WRITE, remote_handle_of(buffer), BYTES_OF(range), {data, range.size}};
    if (peer->has_cache && buffer->usage == GGML_BACKEND_BUFFER_USAGE_WEIGHTS && range.size >= MIN_CACHED_SIZE) {
        const struct digest digest = digest_of(message.tail);
        const struct message lookup = {REQUEST_WRITE_CACHED, message.handle, message.head, BYTES_OF(digest)};
        uint64_t is_found;
        if (!link_ask(&peer->link, lookup, &is_found, sizeof is_found)) return false;
        if (is_found) return true;
        message.kind = REQUEST_WRITE_CACHING;
    }
    return link_post(&peer->link, message);
}

static bool set_tensor(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size) {
    for (size_t done = 0; done < size; done += MAX_TRANSFER) {
        if (!write_piece(tensor->buffer, remote_range_of(tensor, offset + done, size - done),
                         (const char *)data + done))
            return false;
    }
    return true;
}

static bool get_tensor(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size) {
    for (size_t done = 0; done < size; done += MAX_TRANSFER) {
        const struct byte_range range = remote_range_of(tensor, offset + done, size - done);
        const struct message message = {REQUEST_READ, remote_handle_of(tensor->buffer), .head = BYTES_OF(range)};
        if (!link_ask(&peer_of(tensor->buffer->type)->link, message, (char *)data + done, range.size)) return false;
    }
    return true;
}

static bool memset_tensor(struct ggml_tensor *tensor, uint8_t value, size_t offset, size_t size) {
    for (size_t done = 0; done < size; done += MAX_TRANSFER) {
        const struct byte_range range = remote_range_of(tensor, offset + done, size - done);
        const struct message message = {REQUEST_FILL, remote_handle_of(tensor->buffer), BYTES_OF(range),
                                        BYTES_OF(value)};
        if (!link_post(&peer_of(tensor->buffer->type)->link, message)) return false;
    }
    return true;
}

static bool copy_tensor(const struct ggml_tensor *src, struct ggml_tensor *dst) {
    const uint64_t from = remote_handle_of(src->buffer), to = remote_handle_of(dst->buffer);
    for (size_t done = 0, size = ggml_nbytes(src); done < size; done += MAX_TRANSFER) {
        const struct copy copy = {from, to, remote_range_of(src, done, size - done),
                                  remote_range_of(dst, done, size - done)};
        /* The link refuses the older handle if that went with an earlier connection. */
        const struct message message = {REQUEST_COPY, GGML_MIN(from, to), .head = BYTES_OF(copy)};
        if (!link_post(&peer_of(dst->buffer->type)->link, message)) return false;
    }
    return true;
}

static void clear(ggml_backend_buffer_t buffer, uint8_t value) {
    link_post(&peer_of(buffer->type)->link,
              (struct message){REQUEST_CLEAR, remote_handle_of(buffer), .tail = BYTES_OF(value)});
}

static void release(ggml_backend_buffer_t buffer) {
    link_release(&peer_of(buffer->type)->link, REQUEST_FREE_BUFFER, remote_handle_of(buffer));
    free(buffer->context);
}

static ggml_backend_buffer_t alloc_buffer(ggml_backend_buffer_type_t type, size_t size) {
    static const struct buffer_vtable vtable = {.release = release,
                                                .set_tensor = set_tensor,
                                                .get_tensor = get_tensor,
                                                .memset_tensor = memset_tensor,
                                                .clear = clear,
                                                .copy_tensor = copy_tensor};
    struct link *link = &peer_of(type)->link;
    const struct new_buffer wanted = {((struct remote_buffer_type *)type->context)->choice, size};
    uint64_t *handle = ggml_heap_copy(&(uint64_t){link_new_handle(link)}, sizeof *handle);
    if (!handle || !link_ask(link, (struct message){REQUEST_NEW_BUFFER, *handle, .head = BYTES_OF(wanted)}, NULL, 0)) {
        free(handle);
        return NULL;
    }
    const uintptr_t address = atomic_fetch_add(&next_address, GGML_PAD(size + 1, (size_t)MAX_ALIGNMENT));
    return backend_buffer_new((struct ggml_backend_buffer){
        .vtable = &vtable,
        .type = type,
        .base = (void *)address, /* NOLINT(performance-no-int-to-ptr) */
        .size = size,
        .context = handle,
    });
}

/* If the worker is lost, any size will do: the allocation fails. */
static size_t alloc_size(ggml_backend_buffer_type_t type, const struct ggml_tensor *tensor) {
    const struct remote_buffer_type *remote = type->context;
    const struct size_question question = {remote->choice, describe_shape(tensor)};
    const bool must_ask =
        remote->peer->offer.devices[remote->choice.device].types[remote->choice.buffer_type].has_own_sizes;
    uint64_t size;
    return must_ask && peer_recall(remote->peer, REQUEST_ALLOC_SIZE, BYTES_OF(question), &size) ? size
                                                                                                : ggml_nbytes(tensor);
}

const struct buffer_type_vtable remote_buffer_type_vtable = {.alloc_buffer = alloc_buffer, .alloc_size = alloc_size};
