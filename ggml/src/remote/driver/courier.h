/* A backend's queue, and the thread that carries it to the worker, so that the scheduler never waits for one worker
 * while another could start. All errands up to a mark cost one round trip. */
#pragma once

#include "remote/driver/link.h"

struct errand {
    enum message_kind kind; /* REQUEST_WRITE, REQUEST_READ or REQUEST_COMPUTE */
    uint64_t handle;
    struct byte_range range;
    void *data;
};

struct courier;

struct courier *courier_new(struct link *link);

/* Runs the errands that are left. Accepts NULL. */
void courier_free(struct courier *courier);

/* Errands are held back until the next mark, or until the queue is full. */
void courier_add(struct courier *courier, struct errand errand);

/* As a backend's `mark` and `wait`. */
uint64_t courier_mark(struct courier *courier);
bool courier_wait(struct courier *courier, uint64_t mark);
