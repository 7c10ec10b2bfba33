#include "backend/queue.h"

#include <stdlib.h>

struct ggml_backend_event {
    ggml_backend_t backend; /* NULL if there is nothing to wait for */
    uint64_t mark;
};

ggml_backend_event_t ggml_backend_event_new(ggml_backend_dev_t device) {
    return REQUIRE_ARGUMENT(device, "device") ? ggml_heap_alloc(1, sizeof(struct ggml_backend_event)) : NULL;
}

void ggml_backend_event_free(ggml_backend_event_t event) { free(event); }

void ggml_backend_event_record(ggml_backend_event_t event, ggml_backend_t backend) {
    if (event) *event = (struct ggml_backend_event){backend, backend ? queue_mark(backend) : 0};
}

void ggml_backend_event_synchronize(ggml_backend_event_t event) {
    if (event && event->backend) queue_wait(event->backend, event->mark);
}

void ggml_backend_event_wait(ggml_backend_t backend, ggml_backend_event_t event) {
    if (event && event->backend != backend) ggml_backend_event_synchronize(event);
}
