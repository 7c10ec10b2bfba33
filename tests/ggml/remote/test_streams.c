/* A driver and its peer on the two ends of a socket pair. */
#include "remote/driver/peer.h"
#include "remote/transport/tcp.h"
#include "remote/transport/tls.h"
#include "remote/worker/serve.h"
#include "support/test.h"

#include <fcntl.h>
#include <openssl/ssl.h>
#include <unistd.h>

enum { TIMEOUT_S = 2, SLOW_ANSWER = 1234 };

static int far_end;

static struct stream *start_peer(pthread_t *thread, void *(*play)(void *), void *argument) {
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    assert_int_equal(fcntl(ends[0], F_SETFL, O_NONBLOCK), 0);
    far_end = ends[1];
    assert_int_equal(pthread_create(thread, NULL, play, argument), 0);
    return tcp_wrap(ends[0], TIMEOUT_S);
}

static void *play_worker(void *worker) {
    struct stream *stream = tcp_wrap(far_end, 0);
    serve_driver(worker, stream);
    stream_close(stream);
    return NULL;
}

static void answer_slowly(ggml_backend_dev_t device, size_t *free, size_t *total) {
    (void)device;
    sleep(TIMEOUT_S + 1);
    *free = *total = SLOW_ANSWER;
}

static void a_busy_worker_is_awaited_and_frees_what_a_driver_leaves(void **state) {
    (void)state;
    struct ggml_backend_device slow = *ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
    struct device_vtable vtable = *slow.vtable;
    vtable.memory = answer_slowly;
    slow.vtable = &vtable;
    struct worker worker;
    pthread_t thread;
    assert_ok(worker_init(&worker,
                          &(struct ggml_rpc_worker_params){(ggml_backend_dev_t[]){&slow}, 1, .memory_limit = 1 << 20}));
    struct peer *peer = peer_adopt("slow", start_peer(&thread, play_worker, &worker));
    assert_ok(peer);
    ggml_backend_dev_t device = ggml_backend_reg_dev_get(&peer->reg, 0);
    size_t total = 0;
    ggml_backend_dev_memory(device, NULL, &total);
    assert_int_equal(total, SLOW_ANSWER);

    ggml_backend_buffer_t buffer = ggml_backend_buft_alloc_buffer(ggml_backend_dev_buffer_type(device), 4096);
    assert_int_equal(worker.memory_used, 4096);
    link_drop(&peer->link);
    pthread_join(thread, NULL);
    assert_int_equal(worker.memory_used, 0);
    ggml_backend_buffer_free(buffer);
}

/* It lacks the key, and shows a certificate of its own making instead. */
static void *play_impostor(void *has_finished) {
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    X509_gmtime_adj(X509_getm_notBefore(certificate), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 1000);
    X509_set_pubkey(certificate, key);
    X509_sign(certificate, key, EVP_sha256());
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    SSL_CTX_use_certificate(context, certificate);
    SSL_CTX_use_PrivateKey(context, key);
    SSL_CTX_set_num_tickets(context, 0);
    SSL *ssl = SSL_new(context);
    SSL_set_fd(ssl, far_end);
    *(bool *)has_finished = SSL_accept(ssl) == 1;
    SSL_free(ssl);
    SSL_CTX_free(context);
    X509_free(certificate);
    EVP_PKEY_free(key);
    close(far_end);
    return NULL;
}

static void a_certificate_is_no_substitute_for_the_key(void **state) {
    (void)state;
    pthread_t thread;
    bool has_finished = false;
    assert_null(tls_wrap(start_peer(&thread, play_impostor, &has_finished), "the key", SIDE_DRIVER));
    assert_error(GGML_ERROR_IO, "the keys differ");
    pthread_join(thread, NULL);
    assert_true(has_finished);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_busy_worker_is_awaited_and_frees_what_a_driver_leaves),
                                       cmocka_unit_test(a_certificate_is_no_substitute_for_the_key)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
