#include "remote/greeting.h"

#include "remote/protocol.h"

#include <stdlib.h>
#include <string.h>

static bool agree(const struct greeting *own, const struct greeting *peer, enum side side) {
    const char *other = side == SIDE_DRIVER ? "worker" : "driver";
    if (memcmp(own->magic, peer->magic, sizeof own->magic) != 0)
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "protocol mismatch: the %s is not Cria's", other);
    if (own->version != peer->version || own->n_ops != peer->n_ops) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED,
                              "protocol mismatch: the %s speaks version %u with %u ops, and this side version %u with "
                              "%u; run the same release on both",
                              other, peer->version, peer->n_ops, own->version, own->n_ops);
    }
    if (own->has_key && !peer->has_key)
        return ggml_set_error(GGML_ERROR_INVALID, "this side has a key, but the %s has none", other);
    return own->has_key || !peer->has_key || ggml_set_error(GGML_ERROR_INVALID, "the %s requires a key", other);
}

struct stream *greet(struct stream *stream, const char *key, enum side side) {
    if (!stream) return NULL;
    const struct greeting own = {GREETING_MAGIC, PROTOCOL_VERSION, GGML_OP_COUNT, key != NULL};
    struct greeting peer;
    if (!stream_send(stream, &own, sizeof own) || !stream_receive(stream, &peer, sizeof peer)) {
        ggml_prefix_error("no greeting in Cria's protocol");
    } else if (agree(&own, &peer, side)) {
        return key ? tls_wrap(stream, key, side) : stream;
    }
    stream_close(stream);
    return NULL;
}

bool choose_key(const char **key) {
    if (!*key) *key = getenv(GGML_RPC_KEY_VARIABLE);
    return !*key || strlen(*key) >= MIN_KEY_LENGTH ||
           ggml_set_error(GGML_ERROR_INVALID, "a key needs at least %d characters; `openssl rand -hex 32` makes one",
                          MIN_KEY_LENGTH);
}
