/* How every connection starts: both sides say in the clear what they speak, so that a mismatch has a plain message. */
#pragma once

#include "remote/transport/tls.h"

/* This layout is the same in every version. */
struct greeting {
    char magic[8];
    uint32_t version;
    uint32_t n_ops; /* ops travel by number */
    uint32_t has_key;
};

#define GREETING_MAGIC "CRIA-RPC"

/* Takes over `stream`, and returns the one on which messages follow: encrypted if there is a `key`. Passes NULL
 * through. */
struct stream *greet(struct stream *stream, const char *key, enum side side);

/* A NULL `*key` becomes the environment's, if that has one. Fails if the key is too short. */
bool choose_key(const char **key);
