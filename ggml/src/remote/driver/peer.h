/* A worker as the driver knows it: a registration with devices. Like every registration it lasts as long as the
 * process. */
#pragma once

#include "backend/interface.h"
#include "remote/digest.h"
#include "remote/driver/link.h"

#include <stdatomic.h>

enum { N_REMEMBERED_ANSWERS = 2048 };

struct remote_buffer_type {
    struct ggml_backend_buffer_type type;
    struct peer *peer;
    struct device_choice choice;
    char name[64];
};

struct remote_device {
    struct ggml_backend_device device;
    struct peer *peer;
    uint32_t index; /* on the worker */
    struct remote_buffer_type types[MAX_BUFFER_TYPES];
    ggml_backend_buffer_type_t extra_types[MAX_BUFFER_TYPES]; /* ended by NULL */
    char name[16], description[256];
};

struct peer {
    struct ggml_backend_reg reg;
    struct link link;
    char *name;
    char *key;
    int timeout_s;
    bool is_endpoint; /* so it can be called again */
    struct offer offer;
    atomic_bool has_cache;
    struct remote_device devices[MAX_DEVICES];
    struct peer *next;

    pthread_mutex_t answers_mutex;
    struct answer {
        struct digest question;
        uint64_t value;
    } answers[N_REMEMBERED_ANSWERS];
};

/* The peer at `endpoint`, connected for the first time or again if need be. */
struct peer *peer_connect(const char *endpoint, const char *key, int timeout_s);

/* A peer that is reached through `stream`, which it takes over, after the greeting. A NULL stream fails. */
struct peer *peer_adopt(const char *name, struct stream *stream);

/* As ggml_backend_rpc_check_workers. */
bool peers_check(uint64_t *n_returns);

/* Asks a question whose answer never changes, unless it is remembered. */
bool peer_recall(struct peer *peer, enum message_kind kind, struct bytes question, uint64_t *answer);
