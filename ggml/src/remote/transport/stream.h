/* An ordered stream of bytes in each direction: all that the messages need from a transport. */
#pragma once

#include "ggml.h"

struct stream;

/* One thread at a time. After a failure, which sets the error, the stream can only be closed. */
struct stream_vtable {
    bool (*send)(struct stream *stream, const void *data, size_t size);
    bool (*receive)(struct stream *stream, void *data, size_t size); /* exactly so many */
    /* Fails if the peer is known to be gone. It does not wait. */
    bool (*check)(struct stream *stream);
    void (*close)(struct stream *stream);
};

struct stream {
    const struct stream_vtable *vtable;
    int timeout_s; /* the longest wait for the peer's next bytes, or for room; 0 waits for ever */
};

static inline bool stream_send(struct stream *stream, const void *data, size_t size) {
    return size == 0 || stream->vtable->send(stream, data, size);
}

static inline bool stream_receive(struct stream *stream, void *data, size_t size) {
    return size == 0 || stream->vtable->receive(stream, data, size);
}

static inline void stream_close(struct stream *stream) {
    if (stream) stream->vtable->close(stream);
}

static inline bool stream_report_end(void) { return ggml_set_error(GGML_ERROR_IO, "the connection was closed"); }

static inline bool stream_report_timeout(const struct stream *stream) {
    return ggml_set_error(GGML_ERROR_IO, "no answer within %d s", stream->timeout_s);
}
