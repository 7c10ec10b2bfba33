/* llama-server with many clients, rude clients and strangers. */
#include <curl/curl.h>
#include <openssl/pem.h>
#include <openssl/x509.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/tiny_model.h"
#include "support/web.h"

#define ENDLESS "{'prompt': 'a', 'ignore_eos': true, 'stream': true}"

static const char *model;

static int write_model(void **state) {
    (void)state;
    model = tiny_model_write(&(struct tiny_model){.n_blocks = 1, .chat_template = "chatml"}, "seeded.gguf");
    return 0;
}

enum { N_PROMPTS = 6, N_CLIENTS = 16, N_ROUNDS = 4 };

struct client {
    pthread_t thread;
    const struct web_server *server;
    char (*bodies)[256];
    const char **solo;
    struct test_rng rng;
    int n_wrong;
};

static const char *text_of(struct web_reply reply) {
    return reply.status == 200 && json_is_true(json_at(reply.json, "-1/stop")) ? joined_at(reply.json, "content") : "";
}

static void *act_as_client(void *data) {
    struct client *client = data;
    for (int round = 0; round < N_ROUNDS; round++) {
        const size_t which = test_random_below(&client->rng, N_PROMPTS);
        if (test_random_below(&client->rng, 3) == 0) {
            const int peer = web_open(client->server, "/completion", client->bodies[which]);
            usleep(test_random_below(&client->rng, 5000));
            close(peer);
        } else {
            const struct web_reply reply = web_send(client->server, "/completion", client->bodies[which], NULL);
            client->n_wrong += strcmp(text_of(reply), client->solo[which]) != 0;
        }
    }
    return NULL;
}

/* Together they need several times the context. */
static void every_reply_in_a_crowd_equals_its_solo_run(void **state) {
    (void)state;
    struct web_server server = SERVE(model, "-c", "512", "-ub", "16");
    char bodies[N_PROMPTS][256];
    const char *solo[N_PROMPTS];
    for (int i = 0; i < N_PROMPTS; i++) {
        snprintf(bodies[i], sizeof bodies[i],
                 "{'prompt': '%0*d', 'seed': %d, 'n_predict': %d, 'ignore_eos': true, 'stream': true}", 1 + 30 * i, i,
                 i, i ? 40 : 300);
        solo[i] = text_of(web_send(&server, "/completion", bodies[i], NULL));
        assert_true(strlen(solo[i]) > 20);
    }
    struct client clients[N_CLIENTS];
    for (size_t i = 0; i < N_CLIENTS; i++) {
        clients[i] = (struct client){.server = &server, .bodies = bodies, .solo = solo, .rng = {i + 1}};
        assert_int_equal(pthread_create(&clients[i].thread, NULL, act_as_client, &clients[i]), 0);
    }
    for (size_t i = 0; i < N_CLIENTS; i++) pthread_join(clients[i].thread, NULL);
    for (size_t i = 0; i < N_CLIENTS; i++) assert_int_equal(clients[i].n_wrong, 0);

    /* Only if no page has leaked does one reply still get the whole context. */
    const json_t *filled = web_post(&server, "/completion", "{'prompt': [1], 'ignore_eos': true}");
    assert_int_equal(integer_at(filled, "tokens_predicted"), 512);
    web_stop(&server);
}

static void hanging_up_frees_only_ones_own_work(void **state) {
    (void)state;
    struct web_server server = SERVE(model, "-np", "1", "--max-queue", "1", "-c", "128", "--context-shift");
    const int first = web_open(&server, "/completion", ENDLESS);
    web_read_until(first, "data: ");
    const int queued = web_open(&server, "/completion", "{'prompt': 'b', 'ignore_eos': true}");
    web_await_metric(&server, "requests_deferred", 1);

    const struct web_reply refused = web_send(&server, "/completion", "{'prompt': 'c'}", NULL);
    assert_int_equal(refused.status, 503);
    assert_contains(refused.headers, "Retry-After");

    close(queued);
    web_await_metric(&server, "requests_deferred", 0);
    assert_true(web_metric(&server, "requests_processing") == 1);
    close(first);
    web_await_metric(&server, "requests_processing", 0);
    web_stop(&server);
}

static void hanging_up_during_a_long_prompt_stops_it(void **state) {
    (void)state;
    struct web_server server = SERVE(model, "-c", "200000", "-ub", "1");
    char *body = ggml_heap_printf("{'prompt': '%0190000d'}", 0);
    const int peer = web_open(&server, "/completion", body);
    web_await_metric(&server, "requests_processing", 1);
    close(peer);
    web_await_metric(&server, "requests_processing", 0);
    assert_true(web_metric(&server, "tokens_predicted_total") == 0);
    free(body);
    web_stop(&server);
}

static void one_signal_lets_replies_finish_and_a_second_cancels(void **state) {
    (void)state;
    struct web_server server = SERVE(model, "-np", "1", "-c", "128", "--context-shift");
    const int endless = web_open(&server, "/completion", ENDLESS);
    web_read_until(endless, "data: ");
    const int finite = web_open(&server, "/completion", "{'prompt': 'a', 'ignore_eos': true, 'n_predict': 5}");
    web_await_metric(&server, "requests_deferred", 1);
    const int second_endless = web_open(&server, "/completion", ENDLESS);
    web_await_metric(&server, "requests_deferred", 2);

    kill(server.process, SIGINT);
    web_read_until(server.log, "Finishing");
    assert_int_equal(web_send(&server, "/health", NULL, NULL).status, 0);
    close(endless);
    web_read_until(finite, "\"tokens_predicted\":5");
    web_stop(&server);
    close(finite);
    close(second_endless);
}

static void an_idle_client_is_dropped(void **state) {
    (void)state;
    struct web_server server = SERVE(model, "--timeout", "1");
    const int peer = web_open(&server, "/tokenize", "{'content': ''}");
    web_read_until(peer, "]}");
    assert_int_equal(read(peer, &(char){0}, 1), 0);
    close(peer);
    web_stop(&server);
}

static void keys_and_origins_guard_the_routes(void **state) {
    (void)state;
    static const char keys[] = "\xEF\xBB\xBFsecond\r\n\r\nthird\r\n";
    struct web_server server =
        SERVE(model, "--api-key", "first", "--api-key-file", test_write_file("keys", keys, strlen(keys)),
              "--cors-origins", "https://friend.example");
    static const struct {
        const char *path, *header;
        long status;
    } cases[] = {
        {"/props", NULL, 401},
        {"/props", "Authorization: Bearer firs", 401},
        {"/props", "Authorization: Bearer ", 401},
        {"/props", "Authorization: Bearer first", 200},
        {"/props", "X-Api-Key: second", 200},
        {"/props", "Authorization: bearer third", 200},
        {"/health", NULL, 200},
        {"/health", "Origin: https://stranger.example", 403},
        {"/health", "Origin: https://friend.example", 200},
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        const struct web_reply reply = web_send(&server, cases[i].path, NULL, cases[i].header);
        if (reply.status != cases[i].status) test_fail("case %zu: status %ld", i, reply.status);
        assert_int_equal(strstr(reply.headers, "Access-Control-Allow-Origin") != NULL, i + 1 == GGML_COUNTOF(cases));
    }
    assert_refused(RUN("llama-server", "-m", model, "--port", strrchr(server.url, ':') + 1), "in use");
    web_stop(&server);
    assert_refused(RUN("llama-server", "-m", model, "--port", "0", "--api-key", ""), "no key");
}

static void write_credentials(void) {
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    X509_NAME *name = X509_get_subject_name(certificate);
    X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const unsigned char *)"127.0.0.1", -1, -1, 0);
    X509_set_issuer_name(certificate, name);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_set_pubkey(certificate, key);
    assert_true(X509_sign(certificate, key, EVP_sha256()));
    FILE *key_file = fopen(test_scratch_path("key.pem"), "w"), *file = fopen(test_scratch_path("certificate.pem"), "w");
    assert_true(PEM_write_PrivateKey(key_file, key, NULL, NULL, 0, NULL, NULL) && PEM_write_X509(file, certificate));
    fclose(key_file);
    fclose(file);
    X509_free(certificate);
    EVP_PKEY_free(key);
}

static void https_serves_with_a_certificate(void **state) {
    (void)state;
    write_credentials();
    const char *key = test_scratch_path("key.pem"), *certificate = test_scratch_path("certificate.pem");
    struct web_server server = SERVE(model, "--ssl-key-file", key, "--ssl-cert-file", certificate);
    assert_contains(server.url, "https://");
    const json_t *events =
        web_post(&server, "/completion", "{'prompt': 'a', 'ignore_eos': true, 'n_predict': 3, 'stream': true}");
    assert_int_equal(integer_at(events, "-1/tokens_predicted"), 3);
    web_stop(&server);
    assert_refused(RUN("llama-server", "-m", model, "--port", "0", "--ssl-key-file", key, "--ssl-cert-file", key),
                   "PEM");
}

int main(void) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_reply_in_a_crowd_equals_its_solo_run),
        cmocka_unit_test(hanging_up_frees_only_ones_own_work),
        cmocka_unit_test(hanging_up_during_a_long_prompt_stops_it),
        cmocka_unit_test(one_signal_lets_replies_finish_and_a_second_cancels),
        cmocka_unit_test(an_idle_client_is_dropped),
        cmocka_unit_test(keys_and_origins_guard_the_routes),
        cmocka_unit_test(https_serves_with_a_certificate),
    };
    return cmocka_run_group_tests(tests, write_model, NULL);
}
