#include "remote/driver/peer.h"

#include "remote/driver/device.h"
#include "remote/greeting.h"
#include "remote/transport/tcp.h"

#include <stdlib.h>
#include <string.h>

static pthread_mutex_t peers_mutex = PTHREAD_MUTEX_INITIALIZER; /* held while connecting */
static struct peer *peers;
static size_t n_named_devices;
static uint64_t n_reconnections;

static bool is_valid_offer(const struct offer *offer) {
    bool is_valid = offer->n_devices > 0 && offer->n_devices <= MAX_DEVICES;
    for (size_t i = 0; is_valid && i < offer->n_devices; i++) {
        const struct device_offer *device = &offer->devices[i];
        is_valid = device->n_types > 0 && device->n_types <= MAX_BUFFER_TYPES;
        for (size_t k = 0; is_valid && k < device->n_types; k++)
            is_valid = device->types[k].alignment > 0 && MAX_ALIGNMENT % device->types[k].alignment == 0;
    }
    return is_valid || ggml_set_error(GGML_ERROR_IO, "its list of devices is malformed");
}

/* Descriptions may change, as with the number of cores. */
static bool offers_the_same(const struct offer *before, const struct offer *now) {
    bool is_same = before->n_devices == now->n_devices;
    for (size_t i = 0; is_same && i < now->n_devices; i++)
        is_same = memcmp(before->devices[i].types, now->devices[i].types, sizeof now->devices[i].types) == 0;
    return is_same || ggml_set_error(GGML_ERROR_IO, "it came back with other devices");
}

static bool take_offer(struct peer *peer, struct stream *stream) {
    if (!stream) return ggml_set_error(GGML_ERROR_IO, "worker %s: %s", peer->name, ggml_last_error()->message);
    link_attach(&peer->link, stream);
    struct offer offer;
    const bool is_first = peer->offer.n_devices == 0;
    if (!link_ask(&peer->link, (struct message){.kind = REQUEST_OFFER}, &offer, sizeof offer))
        return link_check(&peer->link) && link_drop(&peer->link);
    if (!is_valid_offer(&offer) || !(is_first || offers_the_same(&peer->offer, &offer))) return link_drop(&peer->link);
    if (is_first) peer->offer = offer;
    peer->has_cache = offer.has_cache;
    return true;
}

static struct stream *call(const struct peer *peer) {
    return greet(tcp_connect(peer->name, peer->timeout_s), peer->key, SIDE_DRIVER);
}

static bool revive(struct peer *peer) {
    if (link_check(&peer->link)) return true;
    if (!peer->is_endpoint || !take_offer(peer, call(peer))) return false;
    pthread_mutex_lock(&peer->answers_mutex);
    memset(peer->answers, 0, sizeof peer->answers); /* it may be another machine now */
    pthread_mutex_unlock(&peer->answers_mutex);
    n_reconnections++;
    return true;
}

static void discard(struct peer *peer) {
    free(peer->name);
    free(peer->key);
    free(peer);
}

static struct peer *peer_new(const char *name, const char *key) {
    struct peer *peer = ggml_heap_alloc(1, sizeof *peer);
    if (!peer) return NULL;
    if ((peer->name = ggml_heap_strdup(name)) && (!key || (peer->key = ggml_heap_strdup(key)))) {
        link_init(&peer->link, peer->name);
        pthread_mutex_init(&peer->answers_mutex, NULL);
        return peer;
    }
    discard(peer);
    return NULL;
}

static struct peer *enlist(struct peer *peer, struct stream *stream) {
    if (!take_offer(peer, stream)) {
        discard(peer);
        return NULL;
    }
    devices_describe(peer, n_named_devices);
    n_named_devices += peer->offer.n_devices;
    peer->next = peers;
    return peers = peer;
}

static struct peer *find_or_call(const char *endpoint, const char *key, int timeout_s) {
    for (struct peer *peer = peers; peer; peer = peer->next) {
        if (strcmp(peer->name, endpoint) == 0) return revive(peer) ? peer : NULL;
    }
    struct peer *peer = choose_key(&key) ? peer_new(endpoint, key) : NULL;
    if (!peer) return NULL;
    peer->timeout_s = timeout_s;
    peer->is_endpoint = true;
    return enlist(peer, call(peer));
}

struct peer *peer_connect(const char *endpoint, const char *key, int timeout_s) {
    pthread_mutex_lock(&peers_mutex);
    struct peer *peer = find_or_call(endpoint, key, timeout_s);
    pthread_mutex_unlock(&peers_mutex);
    return peer;
}

struct peer *peer_adopt(const char *name, struct stream *stream) {
    struct peer *peer = peer_new(name, NULL);
    if (!peer) {
        stream_close(stream);
        return NULL;
    }
    pthread_mutex_lock(&peers_mutex);
    peer = enlist(peer, stream);
    pthread_mutex_unlock(&peers_mutex);
    return peer;
}

bool peers_check(uint64_t *n_returns) {
    pthread_mutex_lock(&peers_mutex);
    struct peer *absent = peers;
    while (absent && revive(absent)) absent = absent->next;
    if (n_returns) *n_returns = n_reconnections;
    pthread_mutex_unlock(&peers_mutex);
    return !absent;
}

bool peer_recall(struct peer *peer, enum message_kind kind, struct bytes question, uint64_t *answer) {
    const struct digest digest = digest_of(question); /* the kinds' questions differ in size */
    struct answer *known = &peer->answers[(digest.bytes[0] << 8 | digest.bytes[1]) % N_REMEMBERED_ANSWERS];
    pthread_mutex_lock(&peer->answers_mutex);
    const bool is_answered =
        memcmp(&known->question, &digest, sizeof digest) == 0
            ? (*answer = known->value, true)
            : link_ask(&peer->link, (struct message){kind, .head = question}, answer, sizeof *answer);
    if (is_answered) *known = (struct answer){digest, *answer};
    pthread_mutex_unlock(&peer->answers_mutex);
    return is_answered;
}
