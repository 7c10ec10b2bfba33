#include "remote/transport/tls.h"

#include "remote/digest.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct tls_stream {
    struct stream stream;
    struct stream *plain;
    bool plain_failed; /* and has set the error */
    struct digest secret;
    SSL *ssl;
};

/* OpenSSL's own socket BIO would raise SIGPIPE in the host program, so its bytes go through the plain stream. */
static BIO_METHOD *plain_method;
static SSL_CTX *context;

static int write_plain(BIO *bio, const char *data, size_t size, size_t *written) {
    struct tls_stream *tls = BIO_get_data(bio);
    tls->plain->timeout_s = tls->stream.timeout_s;
    tls->plain_failed = tls->plain_failed || !stream_send(tls->plain, data, *written = size);
    return !tls->plain_failed;
}

/* Without read-ahead, OpenSSL asks only for bytes of the current record. */
static int read_plain(BIO *bio, char *data, size_t size, size_t *n_read) {
    struct tls_stream *tls = BIO_get_data(bio);
    tls->plain->timeout_s = tls->stream.timeout_s;
    tls->plain_failed = tls->plain_failed || !stream_receive(tls->plain, data, *n_read = size);
    return !tls->plain_failed;
}

static long control_plain(BIO *bio, int command, long number, void *pointer) {
    GGML_UNUSED(bio), GGML_UNUSED(number), GGML_UNUSED(pointer);
    return command == BIO_CTRL_FLUSH;
}

static unsigned find_secret(SSL *ssl, const char *identity, unsigned char *secret, unsigned capacity) {
    GGML_UNUSED(identity);
    const struct tls_stream *tls = SSL_get_app_data(ssl);
    if (capacity < DIGEST_SIZE) return 0;
    memcpy(secret, tls->secret.bytes, DIGEST_SIZE);
    return DIGEST_SIZE;
}

static unsigned offer_secret(SSL *ssl, const char *hint, char *identity, unsigned identity_capacity,
                             unsigned char *secret, unsigned capacity) {
    snprintf(identity, identity_capacity, "cria");
    return find_secret(ssl, hint, secret, capacity);
}

static void set_up(void) {
    plain_method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "stream");
    SSL_CTX *made = plain_method ? SSL_CTX_new(TLS_method()) : NULL;
    if (!made || !SSL_CTX_set_min_proto_version(made, TLS1_3_VERSION) ||
        !SSL_CTX_set_ciphersuites(made, "TLS_AES_128_GCM_SHA256")) {
        SSL_CTX_free(made);
        return;
    }
    BIO_meth_set_write_ex(plain_method, write_plain);
    BIO_meth_set_read_ex(plain_method, read_plain);
    BIO_meth_set_ctrl(plain_method, control_plain);
    SSL_CTX_set_psk_client_callback(made, offer_secret);
    SSL_CTX_set_psk_server_callback(made, find_secret);
    SSL_CTX_set_num_tickets(made, 0);
    context = made;
}

static bool report(const struct tls_stream *tls, const char *complaint) {
    const char *reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    return !tls->plain_failed && ggml_set_error(GGML_ERROR_IO, "%s (TLS: %s)", complaint, reason ? reason : "no cause");
}

static bool send_all(struct stream *stream, const void *data, size_t size) {
    const struct tls_stream *tls = (struct tls_stream *)stream;
    return SSL_write_ex(tls->ssl, data, size, &(size_t){0}) == 1 || report(tls, "cannot send");
}

static bool receive_all(struct stream *stream, void *data, size_t size) {
    const struct tls_stream *tls = (struct tls_stream *)stream;
    for (size_t done = 0, count = 0; done < size; done += count) {
        if (SSL_read_ex(tls->ssl, (char *)data + done, size - done, &count) != 1) return report(tls, "cannot receive");
    }
    return true;
}

static bool check(struct stream *stream) {
    struct stream *plain = ((struct tls_stream *)stream)->plain;
    return plain->vtable->check(plain);
}

static void close_stream(struct stream *stream) {
    struct tls_stream *tls = (struct tls_stream *)stream;
    SSL_free(tls->ssl);
    stream_close(tls->plain);
    free(tls);
}

static bool shake_hands(struct tls_stream *tls, enum side side) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    tls->ssl = context ? SSL_new(context) : NULL;
    BIO *bio = tls->ssl ? BIO_new(plain_method) : NULL;
    if (!bio) return report(tls, "cannot start");
    BIO_set_data(bio, tls);
    BIO_set_init(bio, true);
    SSL_set_bio(tls->ssl, bio, bio);
    SSL_set_app_data(tls->ssl, tls);
    /* A session counts as reused only if the key was used. Otherwise a peer could get by with any certificate. */
    return ((side == SIDE_DRIVER ? SSL_connect : SSL_accept)(tls->ssl) == 1 && SSL_session_reused(tls->ssl)) ||
           report(tls, "the keys differ");
}

struct stream *tls_wrap(struct stream *plain, const char *key, enum side side) {
    static const struct stream_vtable vtable = {send_all, receive_all, check, close_stream};
    struct tls_stream *tls = ggml_heap_alloc(1, sizeof *tls);
    if (!tls) {
        stream_close(plain);
        return NULL;
    }
    *tls = (struct tls_stream){
        .stream = {&vtable, plain->timeout_s}, .plain = plain, .secret = digest_of((struct bytes){key, strlen(key)})};
    if (shake_hands(tls, side)) return &tls->stream;
    close_stream(&tls->stream);
    return NULL;
}
