/* The programs with --rpc, and rpc-server. */
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "same_bits.h"
#include "support/counting_model.h"
#include "support/web.h"
#include "support/workers.h"

#define KEY "0123456789abcdef0123456789abcdef"
#define ENDLESS "{'prompt': 'a', 'ignore_eos': true, 'stream': true}"
#define SHORT "{'prompt': 'a b c', 'n_predict': 8, 'temperature': 0, 'ignore_eos': true}"

static struct worker_process workers[3];
static const char *counting_model;

static int start_workers(void **state) {
    (void)state;
    counting_model = tiny_gguf_write(counting_model_build("chatml"), "counting.gguf");
    for (size_t i = 0; i < GGML_COUNTOF(workers); i++) worker_start(&workers[i], NO_ARGUMENTS);
    return 0;
}

static int stop_workers(void **state) {
    (void)state;
    for (size_t i = 0; i < GGML_COUNTOF(workers); i++) worker_kill(&workers[i]);
    return 0;
}

static const char *endpoints(int n_workers) {
    static char list[256];
    for (int i = 0, length = 0; i < n_workers; i++)
        length += snprintf(list + length, sizeof list - length, "%s%s", i ? "," : "", workers[i].endpoint);
    return list;
}

static struct run run_over_tcp(const char *model, int n_workers) {
    return RUN(PRINT_LOGITS(model), "--rpc", endpoints(n_workers), WORKER_DEVICES(n_workers));
}

static void workers_give_the_bits_of_one_process(void **state) {
    (void)state;
    assert_same_bits(run_over_tcp);
}

static void every_program_takes_the_flag(void **state) {
    (void)state;
    const char *list = endpoints(2);
    assert_contains(output_of(RUN("llama-completion", "--rpc", list, "--list-devices")), workers[1].endpoint);
    assert_contains(output_of(RUN("llama-completion", "-m", counting_model, "--rpc", list, "-p", "a", "-n", "3")),
                    counting_text(COUNTING_FIRST + 2));
    assert_contains(output_of(RUN("llama-cli", "-m", counting_model, "--rpc", list, "-st", "-p", "a", "-n", "3")),
                    "w260 w261");
    assert_contains(output_of(RUN("llama-bench", "-m", counting_model, "-rpc", list, "-p", "8", "-n", "2", "-r", "1")),
                    "tg2");
}

static void a_key_encrypts_and_is_required_beyond_loopback(void **state) {
    (void)state;
    const char *key = test_write_file("key", KEY "\n", sizeof KEY);
    struct worker_process locked;
    worker_start(&locked, ARGV("--rpc-key-file", key));
    assert_contains(output_of(RUN("llama-completion", "-m", counting_model, "--rpc", locked.endpoint, "--rpc-key-file",
                                  key, "-p", "a", "-n", "3")),
                    counting_text(COUNTING_FIRST + 2));
    assert_refused(RUN("llama-completion", "-m", counting_model, "--rpc", locked.endpoint), "requires a key");
    worker_kill(&locked);

    /* An address that no machine has, so nothing could listen even without the check. */
    assert_refused(RUN("rpc-server", "-H", "192.0.2.1", "-p", "0"), "other than loopback requires a key");
    assert_refused(RUN("rpc-server", "-p", "0", "--rpc-key-file", test_write_file("blank", "\n", 1)), "holds no key");
    assert_refused(RUN("rpc-server", "-p", "0", "--rpc-key-file", test_write_file("short", "abc", 3)), "at least 32");
}

static void mistakes_are_named(void **state) {
    (void)state;
    struct worker_process small;
    const char *model = tiny_model_write(&(struct tiny_model){.n_embd = 256}, "large.gguf");
    worker_start(&small, ARGV("-m", "1"));
    assert_refused(RUN("llama-completion", "-m", model, "--rpc", small.endpoint, "-ngl", "99", "-p", "a"),
                   "memory limit");
    assert_refused(RUN("rpc-server", "-p", small.port), "Address already in use");
    worker_kill(&small);
    assert_refused(RUN("llama-completion", "-m", model, "--rpc", "127.0.0.1"), "worker 127.0.0.1: expected HOST:PORT");
    assert_refused(RUN("llama-completion", "-m", model, "--rpc", "127.0.0.1:65536"), "expected HOST:PORT");
    assert_refused(RUN("rpc-server", "-p", "0", "-d", "CPU,Nothing"), "no device named 'Nothing'");
}

static struct web_server serve_on_two_workers(const char *timeout) {
    const char *model = tiny_model_write(&(struct tiny_model){.n_blocks = 4, .n_ctx_train = 1 << 16}, "endless.gguf");
    return SERVE(model, "--rpc", endpoints(2), WORKER_DEVICES(2), "--rpc-timeout", timeout);
}

static void assert_unavailable(const struct web_server *server, const char *path, const char *body) {
    const struct web_reply reply = web_send(server, path, body, NULL);
    assert_int_equal(reply.status, 503);
    assert_contains(string_at(reply.json, "error/message"), workers[1].endpoint);
}

static void the_server_outlives_a_worker_and_serves_again(void **state) {
    (void)state;
    struct web_server server = serve_on_two_workers("30");
    const char *text = string_at(web_post(&server, "/completion", SHORT), "content");
    const int client = web_open(&server, "/completion", ENDLESS);
    web_read_until(client, "data: ");
    worker_kill(&workers[1]);
    web_read_until(client, "\"error\"");
    web_read_until(client, workers[1].endpoint);
    close(client);
    assert_unavailable(&server, "/completion", SHORT);
    assert_unavailable(&server, "/health", NULL);
    web_read_until(server.log, "cannot serve");

    worker_restart(&workers[1]);
    assert_string_equal(string_at(web_post(&server, "/completion", SHORT), "content"), text);

    /* Nobody asked while this one was away, so no request fails. */
    worker_kill(&workers[0]);
    worker_restart(&workers[0]);
    assert_int_equal(web_send(&server, "/health", NULL, NULL).status, 200);
    assert_string_equal(string_at(web_post(&server, "/completion", SHORT), "content"), text);
    web_stop(&server);
}

static void the_server_outlives_a_stall(void **state) {
    (void)state;
    struct web_server server = serve_on_two_workers("2");
    kill(workers[1].process, SIGSTOP);
    waitpid(workers[1].process, NULL, WUNTRACED);
    const struct web_reply reply = web_send(&server, "/completion", SHORT, NULL);
    kill(workers[1].process, SIGCONT);
    assert_int_equal(reply.status, 500);
    assert_contains(reply.text, workers[1].endpoint);
    assert_contains(reply.text, "no answer within 2 s");
    assert_int_equal(integer_at(web_post(&server, "/completion", SHORT), "tokens_predicted"), 8);
    web_stop(&server);
}

int main(void) {
    unsetenv(GGML_RPC_KEY_VARIABLE);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_give_the_bits_of_one_process),
        cmocka_unit_test(every_program_takes_the_flag),
        cmocka_unit_test(a_key_encrypts_and_is_required_beyond_loopback),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(the_server_outlives_a_worker_and_serves_again),
        cmocka_unit_test(the_server_outlives_a_stall),
    };
    return cmocka_run_group_tests(tests, start_workers, stop_workers);
}
