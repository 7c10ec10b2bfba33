#include "backend/sched/staging.h"

#include "backend/queue.h"

enum { PIECE_SIZE = 8 << 20, STREAM_SIZE = N_STREAM_PIECES * PIECE_SIZE };

void staging_init(struct staging *staging, const struct team *team, int n_slots) {
    ggml_backend_buffer_type_t type = NULL;
    for (int i = 0; !type && i < team->arenas.count; i++)
        type = ggml_backend_dev_host_buffer_type(team->backends[i]->device);
    if (!type) type = ggml_backend_cpu_buffer_type();
    *staging = (struct staging){.n_slots = n_slots, .slots.type = type, .stream.type = type};
}

void staging_release(struct staging *staging) {
    ggml_backend_buffer_free(staging->slots.buffer);
    ggml_backend_buffer_free(staging->stream.buffer);
}

bool staging_fits(const struct staging *staging, const struct route *route) {
    return route->staging_size <= staging->slot_size && (!route->streams || staging->stream.buffer);
}

bool staging_reserve(struct staging *staging, const struct route *route) {
    if (route->streams && !arena_grow(&staging->stream, STREAM_SIZE)) return ggml_prefix_error("staging buffer");
    if (route->staging_size <= staging->slot_size) return true;
    if (!arena_grow(&staging->slots, route->staging_size * staging->n_slots))
        return ggml_prefix_error("staging buffer");
    staging->slot_size = route->staging_size;
    return true;
}

static void *stopover(const struct staging *staging, const struct transfer *transfer, int slot) {
    if (transfer->path == PATH_DIRECT) return transfer->to->data;
    return (char *)staging->slots.buffer->base + slot * staging->slot_size + transfer->staging_offset;
}

static ggml_backend_t backend_of(const struct team *team, const struct route *route, int split) {
    return team->backends[split == AT_START ? team->cpu : route->splits[split].backend];
}

bool staging_send(const struct staging *staging, const struct team *team, const struct route *route, int split,
                  int slot) {
    for (size_t i = 0; i < route->n_transfers; i++) {
        const struct transfer *transfer = &route->transfers[i];
        if (transfer->sent_after != split || transfer->path == PATH_STREAMED || ggml_is_empty(transfer->to)) continue;
        if (!queue_read(backend_of(team, route, split), transfer->from, stopover(staging, transfer, slot), 0,
                        ggml_nbytes(transfer->to)))
            return false;
    }
    return true;
}

/* The host fills one piece while the device reads the other. */
static bool stream(struct staging *staging, ggml_backend_t host, ggml_backend_t device,
                   const struct transfer *transfer) {
    const size_t total = ggml_nbytes(transfer->to);
    for (size_t offset = 0; offset < total; offset += PIECE_SIZE) {
        const size_t size = GGML_MIN(total - offset, (size_t)PIECE_SIZE);
        struct stream_piece *piece = &staging->pieces[staging->next_piece];
        void *bytes = (char *)staging->stream.buffer->base + (size_t)staging->next_piece * PIECE_SIZE;
        if ((piece->reader && !queue_wait(piece->reader, piece->mark)) ||
            !queue_read(host, transfer->from, bytes, offset, size) ||
            !queue_write(device, transfer->to, bytes, offset, size))
            return false;
        *piece = (struct stream_piece){device, queue_mark(device)};
        staging->next_piece = (staging->next_piece + 1) % N_STREAM_PIECES;
    }
    return true;
}

static bool receive(struct staging *staging, const struct team *team, const struct route *route,
                    const struct transfer *transfer, int slot) {
    ggml_backend_t sender = backend_of(team, route, transfer->sent_after);
    ggml_backend_t receiver = backend_of(team, route, transfer->received_before);
    if (transfer->path == PATH_STREAMED) return stream(staging, sender, receiver, transfer);
    if (transfer->sent_after != AT_START && !queue_wait(sender, route->splits[transfer->sent_after].marks[slot]))
        return false;
    return transfer->path == PATH_DIRECT ||
           queue_write(receiver, transfer->to, stopover(staging, transfer, slot), 0, ggml_nbytes(transfer->to));
}

bool staging_receive(struct staging *staging, const struct team *team, const struct route *route, int split, int slot) {
    for (size_t i = 0; i < route->n_transfers; i++) {
        const struct transfer *transfer = &route->transfers[i];
        if (transfer->received_before != split || ggml_is_empty(transfer->to)) continue;
        if (!receive(staging, team, route, transfer, slot)) return false;
    }
    return true;
}
