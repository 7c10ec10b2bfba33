/* A driver's buffers, and the bytes that move in and out of them. */
#include "core/tensor.h"
#include "remote/worker/cache.h"
#include "remote/worker/rebuild.h"
#include "remote/worker/requests.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static struct held_buffer *find(const struct session *session, uint64_t handle) {
    struct held_buffer *held;
    LIST_FOREACH(held, &session->buffers, link) {
        if (held->handle == handle) return held;
    }
    ggml_set_error(GGML_ERROR_INVALID, "there is no buffer %" PRIu64, handle);
    return NULL;
}

bool handle_alloc_size(struct session *session, const struct request *request) {
    ggml_backend_buffer_type_t type = worker_buffer_type(session->worker, request->size_question.choice);
    struct ggml_tensor tensor;
    if (!type || !rebuild_shape(&tensor, &request->size_question.shape, SIZE_MAX)) return false;
    const uint64_t size = ggml_backend_buft_get_alloc_size(type, &tensor);
    return session_reply(session, BYTES_OF(size));
}

static void release(struct session *session, struct held_buffer *held) {
    LIST_REMOVE(held, link);
    session->n_buffers--;
    ggml_backend_buffer_free(held->buffer);
    worker_refund(session->worker, held->charge);
    free(held);
}

bool handle_new_buffer(struct session *session, const struct request *request) {
    const struct new_buffer *wanted = &request->new_buffer;
    if (session->n_buffers == MAX_BUFFERS)
        return ggml_set_error(GGML_ERROR_LIMIT, "a driver may hold at most %d buffers", MAX_BUFFERS);
    if (request->handle == 0 || find(session, request->handle))
        return ggml_set_error(GGML_ERROR_INVALID, "the handle %" PRIu64 " is taken", request->handle);
    ggml_backend_buffer_type_t type = worker_buffer_type(session->worker, wanted->choice);
    struct held_buffer *held = type ? ggml_heap_alloc(1, sizeof *held) : NULL;
    if (!held) return false;
    held->handle = request->handle;
    LIST_INSERT_HEAD(&session->buffers, held, link);
    session->n_buffers++;
    if (worker_charge(session->worker, wanted->size)) {
        held->charge = wanted->size;
        held->buffer = ggml_backend_buft_alloc_buffer(type, wanted->size);
    }
    if (!held->buffer) {
        release(session, held);
        return false;
    }
    /* The CPU's buffers are fresh pages. Another device's memory may hold what an earlier driver left. */
    if (ggml_backend_dev_type(worker_device(session->worker, wanted->choice)) != GGML_BACKEND_DEVICE_TYPE_CPU)
        ggml_backend_buffer_clear(held->buffer, 0);
    return true;
}

bool handle_free_buffer(struct session *session, const struct request *request) {
    struct held_buffer *held = find(session, request->handle);
    if (!held) return false;
    plans_free_using(session, held->buffer);
    release(session, held);
    return true;
}

void buffers_free_all(struct session *session) {
    for (struct held_buffer *held = LIST_FIRST(&session->buffers), *next; held; held = next) {
        next = LIST_NEXT(held, link);
        release(session, held);
    }
}

bool handle_clear(struct session *session, const struct request *request) {
    const struct held_buffer *held = find(session, request->handle);
    if (held) ggml_backend_buffer_clear(held->buffer, *(const uint8_t *)request->tail.data);
    return held;
}

bool buffers_place(const struct session *session, struct ggml_tensor *tensor, uint64_t handle, uint64_t offset) {
    const struct held_buffer *held = find(session, handle);
    if (!held) return false;
    ggml_backend_buffer_t buffer = held->buffer;
    const size_t size = ggml_backend_buffer_get_size(buffer), alignment = ggml_backend_buffer_get_alignment(buffer);
    if (offset > size || offset % alignment != 0) {
        return ggml_set_error(GGML_ERROR_INVALID,
                              "%s cannot start at offset %" PRIu64 " of a buffer of %zu bytes that aligns to %zu",
                              TENSOR_TEXT(tensor), offset, size, alignment);
    }
    char *address = (char *)ggml_backend_buffer_get_base(buffer) + offset;
    return ggml_backend_tensor_alloc(buffer, tensor, address) == GGML_STATUS_SUCCESS;
}

/* The transfers below check the range within this tensor. They return nothing, so the error is cleared for them. */
static bool start_transfer(const struct session *session, const struct request *request, struct ggml_tensor *tensor) {
    if (request->range.size > MAX_TRANSFER)
        return ggml_set_error(GGML_ERROR_LIMIT, "a message moves at most %d bytes", MAX_TRANSFER);
    if (!rebuild_shape(tensor, &request->range.shape, session->worker->memory_limit) ||
        !buffers_place(session, tensor, request->handle, request->range.place))
        return false;
    ggml_clear_error();
    return true;
}

static bool transfer_succeeded(void) { return ggml_last_error()->kind == GGML_ERROR_NONE; }

bool handle_fill(struct session *session, const struct request *request) {
    struct ggml_tensor tensor;
    if (!start_transfer(session, request, &tensor)) return false;
    ggml_backend_tensor_memset(&tensor, *(const uint8_t *)request->tail.data, request->range.offset,
                               request->range.size);
    return transfer_succeeded();
}

bool handle_write(struct session *session, const struct request *request) {
    struct ggml_tensor tensor;
    if (request->tail.size != request->range.size)
        return ggml_set_error(GGML_ERROR_INVALID, "a write of %" PRIu64 " bytes brings %zu", request->range.size,
                              request->tail.size);
    if (!start_transfer(session, request, &tensor)) return false;
    ggml_backend_tensor_set(&tensor, request->tail.data, request->range.offset, request->range.size);
    return transfer_succeeded();
}

bool handle_write_caching(struct session *session, const struct request *request) {
    if (!handle_write(session, request)) return false;
    if (session->worker->cache_dir) cache_store(session->worker->cache_dir, request->tail);
    return true;
}

bool handle_write_cached(struct session *session, const struct request *request) {
    struct ggml_tensor tensor;
    struct digest digest;
    memcpy(&digest, request->tail.data, sizeof digest);
    if (!start_transfer(session, request, &tensor)) return false;
    const char *folder = session->worker->cache_dir;
    void *piece = session_room(session, request->range.size);
    if (!piece) return false;
    const uint64_t is_found = folder && cache_load(folder, &digest, piece, request->range.size);
    if (is_found) ggml_backend_tensor_set(&tensor, piece, request->range.offset, request->range.size);
    return transfer_succeeded() && session_reply(session, BYTES_OF(is_found));
}

bool handle_read(struct session *session, const struct request *request) {
    struct ggml_tensor tensor;
    void *piece = start_transfer(session, request, &tensor) ? session_room(session, request->range.size) : NULL;
    if (!piece) return false;
    ggml_backend_tensor_get(&tensor, piece, request->range.offset, request->range.size);
    session->body_size = request->range.size;
    return transfer_succeeded();
}

bool handle_copy(struct session *session, const struct request *request) {
    const struct copy *copy = &request->copy;
    if (!handle_read(session, &(struct request){copy->from_buffer, .range = copy->from})) return false;
    const struct bytes piece = {session_room(session, copy->from.size), copy->from.size};
    return handle_write(session, &(struct request){copy->to_buffer, .range = copy->to, .tail = piece});
}
