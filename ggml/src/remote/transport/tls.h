/* TLS 1.3 with a pre-shared key and ephemeral Diffie-Hellman, over another stream. */
#pragma once

#include "remote/transport/stream.h"

enum side { SIDE_DRIVER, SIDE_WORKER };

/* Whoever overhears a handshake can try keys at leisure, so a password will not do. */
enum { MIN_KEY_LENGTH = 32 };

/* Takes over `plain`, even if it fails. Both sides have proved that they hold `key` once this returns. */
struct stream *tls_wrap(struct stream *plain, const char *key, enum side side);
