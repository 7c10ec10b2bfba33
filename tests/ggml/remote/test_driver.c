/* The public functions against real workers: transfers, queues, keys, mismatches, losses and the cache. */
#include "backend/queue.h"
#include "remote/functions.h"
#include "remote/greeting.h"
#include "remote/protocol.h"
#include "remote/transport/tcp.h"
#include "support/web.h"
#include "support/workers.h"

#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEY "0123456789abcdef0123456789abcdef"

/* y = 2 x on a worker, for N values. */
enum { N = 3 << 19 /* more than one message holds */ };

struct doubling {
    ggml_backend_t backend;
    struct ggml_context *ctx;
    ggml_backend_buffer_t buffer;
    struct ggml_tensor *x, *y;
    ggml_backend_graph_plan_t plan;
};

static float input[N], output[N];

static struct doubling doubling_new(const char *endpoint) {
    struct doubling d = {ggml_backend_rpc_init(endpoint, 0),
                         .ctx = ggml_init((struct ggml_init_params){1 << 20, .no_alloc = true})};
    assert_ok(d.backend);
    d.x = ggml_new_tensor_1d(d.ctx, GGML_TYPE_F32, N);
    d.y = ggml_scale(d.ctx, d.x, 2);
    struct ggml_cgraph *graph = ggml_new_graph(d.ctx);
    ggml_build_forward_expand(graph, d.y);
    assert_ok(d.buffer = ggml_backend_alloc_ctx_tensors(d.ctx, d.backend));
    assert_ok(d.plan = ggml_backend_graph_plan_create(d.backend, graph));
    return d;
}

static void doubling_free(struct doubling *d) {
    ggml_backend_graph_plan_free(d->backend, d->plan);
    ggml_backend_buffer_free(d->buffer);
    ggml_backend_free(d->backend);
    ggml_free(d->ctx);
}

static bool computes(const struct doubling *d) {
    return ggml_backend_graph_plan_compute(d->backend, d->plan) == GGML_STATUS_SUCCESS;
}

static void assert_output_is(float factor) {
    for (int i = 0; i < N; i++) {
        if (output[i] != factor * input[i]) test_fail("value %d is %g", i, output[i]);
    }
    memset(output, 0, sizeof output);
}

static void assert_doubles(const struct doubling *d) {
    ggml_backend_tensor_set(d->x, input, 0, sizeof input);
    assert_ok(computes(d));
    ggml_backend_tensor_get(d->y, output, 0, sizeof output);
    assert_output_is(2);
}

static void assert_serves(const char *endpoint) {
    struct doubling d = doubling_new(endpoint);
    assert_doubles(&d);
    doubling_free(&d);
}

static struct ggml_rpc_traffic traffic_of(const struct doubling *d) {
    return ggml_backend_rpc_traffic(ggml_backend_get_device(d->backend));
}

/* It comes first: the check covers every worker that this process has known. */
static void a_lost_worker_is_named_and_can_return(void **state) {
    (void)state;
    struct worker_process worker;
    uint64_t n_returns = 9;
    worker_start(&worker, NO_ARGUMENTS);
    struct doubling before = doubling_new(worker.endpoint);
    assert_ok(ggml_backend_rpc_check_workers(&n_returns) && n_returns == 0);

    worker_kill(&worker);
    assert_false(computes(&before));
    assert_error(GGML_ERROR_IO, worker.endpoint);
    assert_false(ggml_backend_rpc_check_workers(&n_returns));
    assert_error(GGML_ERROR_IO, worker.endpoint);

    worker_restart(&worker);
    assert_ok(ggml_backend_rpc_check_workers(&n_returns) && n_returns == 1);
    struct doubling after = doubling_new(worker.endpoint);
    ggml_backend_tensor_set(before.x, input, 0, sizeof input);
    assert_error(GGML_ERROR_IO, worker.endpoint);
    doubling_free(&before);
    assert_doubles(&after);
    doubling_free(&after);
    worker_kill(&worker);
}

static void a_stalled_worker_is_given_up(void **state) {
    (void)state;
    struct worker_process worker;
    worker_start(&worker, NO_ARGUMENTS);
    assert_ok(ggml_backend_rpc_connect(worker.endpoint, NULL, 2));
    struct doubling d = doubling_new(worker.endpoint);
    kill(worker.process, SIGSTOP);
    waitpid(worker.process, NULL, WUNTRACED);
    assert_false(computes(&d));
    assert_contains(ggml_last_error()->message, worker.endpoint);
    assert_error(GGML_ERROR_IO, "no answer within 2 s");
    doubling_free(&d);
    kill(worker.process, SIGCONT);
    assert_serves(worker.endpoint);
    worker_kill(&worker);
}

static void the_customary_functions_work(void **state) {
    (void)state;
    struct worker_process worker;
    size_t free_before = 0, free_after = 0, total = 0;
    worker_start(&worker, ARGV("-m", "16"));
    ggml_backend_rpc_get_device_memory(worker.endpoint, 0, &free_before, &total);
    assert_true(free_before == 16 << 20 && total == 16 << 20);
    ggml_backend_buffer_type_t type = ggml_backend_rpc_buffer_type(worker.endpoint, 0);
    ggml_backend_buffer_t buffer = ggml_backend_buft_alloc_buffer(type, 1 << 20);
    ggml_backend_rpc_get_device_memory(worker.endpoint, 0, &free_after, &total);
    assert_int_equal(free_after, 15 << 20);
    assert_null(ggml_backend_buft_alloc_buffer(type, 16 << 20));
    assert_contains(ggml_last_error()->message, worker.endpoint);
    assert_error(GGML_ERROR_NO_MEMORY, "memory limit");
    ggml_backend_buffer_free(buffer);

    ggml_backend_reg_t (*add_server)(const char *) =
        ggml_backend_reg_get_proc_address(ggml_backend_rpc_reg(), "ggml_backend_rpc_add_server");
    assert_ptr_equal(add_server(worker.endpoint), ggml_backend_dev_backend_reg(ggml_backend_buft_get_device(type)));
    assert_null(ggml_backend_rpc_init(worker.endpoint, 1));
    assert_error(GGML_ERROR_INVALID, "no device 1");
    assert_null(ggml_backend_rpc_init("127.0.0.1", 0));
    assert_error(GGML_ERROR_IO, "HOST:PORT");

    struct doubling d = doubling_new(worker.endpoint);
    assert_true(ggml_backend_is_rpc(d.backend) && !ggml_backend_is_rpc(NULL));
    assert_doubles(&d);
    const uint64_t received = traffic_of(&d).bytes_received;
    ggml_backend_tensor_copy(d.y, d.x);
    assert_ok(computes(&d));
    assert_true(traffic_of(&d).bytes_received - received < sizeof input / 100);
    ggml_backend_tensor_get(d.y, output, 0, sizeof output);
    assert_output_is(4);
    ggml_backend_tensor_memset(d.y, 0, 0, sizeof output);
    ggml_backend_tensor_get(d.y, output, 0, sizeof output);
    assert_output_is(0);
    ggml_backend_buffer_clear(d.buffer, 'x');
    ggml_backend_tensor_get(ggml_view_1d(d.ctx, d.x, 1, 12), output, 1, 3);
    assert_memory_equal(output, "xxx", 3);
    doubling_free(&d);
    worker_kill(&worker);
}

static void queued_work_takes_one_round_trip(void **state) {
    (void)state;
    struct worker_process worker;
    worker_start(&worker, NO_ARGUMENTS);
    struct doubling d = doubling_new(worker.endpoint);
    const uint64_t before = traffic_of(&d).round_trips;
    ggml_backend_tensor_set_async(d.backend, d.x, input, 0, sizeof input);
    assert_ok(queue_plan(d.backend, d.plan) == GGML_STATUS_SUCCESS);
    ggml_backend_tensor_get_async(d.backend, d.y, output, 0, sizeof output);
    assert_ok(queue_finish(d.backend) && queue_finish(d.backend));
    assert_int_equal(traffic_of(&d).round_trips - before, 1);
    assert_output_is(2);

    /* Far more than the queue holds, and than sockets hold in both directions at once. */
    for (size_t offset = 0, piece = sizeof input / 512; offset < sizeof input; offset += piece) {
        ggml_backend_tensor_set_async(d.backend, d.y, (char *)input + offset, offset, piece);
        ggml_backend_tensor_get_async(d.backend, d.y, (char *)output + offset, offset, piece);
    }
    assert_ok(queue_finish(d.backend));
    assert_output_is(1);
    doubling_free(&d);
    worker_kill(&worker);
}

static void a_failure_shows_once_at_the_mark_that_covers_it(void **state) {
    (void)state;
    struct worker_process worker;
    worker_start(&worker, NO_ARGUMENTS);
    struct doubling d = doubling_new(worker.endpoint);
    struct ggml_tensor *id = ggml_new_tensor_1d(d.ctx, GGML_TYPE_I32, 1);
    struct ggml_cgraph *graph = ggml_new_graph(d.ctx);
    ggml_build_forward_expand(graph, ggml_get_rows(d.ctx, ggml_reshape_2d(d.ctx, d.x, 1, N), id));
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(d.ctx, d.backend);
    ggml_backend_graph_plan_t plan = ggml_backend_graph_plan_create(d.backend, graph);
    const int32_t ids[] = {0, N, 0};
    uint64_t marks[GGML_COUNTOF(ids)];
    for (size_t i = 0; i < GGML_COUNTOF(ids); i++) {
        ggml_backend_tensor_set_async(d.backend, id, &ids[i], 0, sizeof *ids);
        assert_ok(plan && queue_plan(d.backend, plan) == GGML_STATUS_SUCCESS);
        marks[i] = queue_mark(d.backend);
    }
    assert_ok(queue_wait(d.backend, marks[0]));
    assert_false(queue_wait(d.backend, marks[1]));
    assert_error(GGML_ERROR_INVALID, "out of range");
    assert_ok(queue_wait(d.backend, marks[2]));
    ggml_backend_graph_plan_free(d.backend, plan);
    ggml_backend_buffer_free(buffer);
    doubling_free(&d);
    worker_kill(&worker);
}

static void only_the_right_key_is_served(void **state) {
    (void)state;
    static const char saved[] = "\xEF\xBB\xBF" KEY "\r\n\r\n";
    struct worker_process locked, open;
    worker_start(&locked, ARGV("--rpc-key-file", test_write_file("key", saved, sizeof saved - 1)));
    worker_start(&open, NO_ARGUMENTS);
    assert_null(ggml_backend_rpc_connect(locked.endpoint, NULL, 0));
    assert_error(GGML_ERROR_IO, "the worker requires a key");
    assert_null(ggml_backend_rpc_connect(locked.endpoint, KEY "0", 0));
    assert_error(GGML_ERROR_IO, "the keys differ");
    web_read_until(locked.log, "the keys differ");
    assert_null(ggml_backend_rpc_connect(locked.endpoint, "secret", 0));
    assert_error(GGML_ERROR_INVALID, "at least 32 characters");
    assert_null(ggml_backend_rpc_connect(open.endpoint, KEY, 0));
    assert_error(GGML_ERROR_IO, "the worker has none");

    setenv(GGML_RPC_KEY_VARIABLE, KEY, true);
    struct doubling d = doubling_new(locked.endpoint);
    unsetenv(GGML_RPC_KEY_VARIABLE);
    assert_doubles(&d);
    worker_kill(&locked);
    ggml_backend_tensor_set(d.x, input, 0, sizeof input); /* without SIGPIPE */
    assert_error(GGML_ERROR_IO, locked.endpoint);
    doubling_free(&d);
    worker_kill(&open);
}

/* A worker that says these bytes, whatever it is told. */
struct script {
    int listener;
    struct bytes words;
};

static void *recite(void *data) {
    const struct script *script = data;
    char peer[MAX_ENDPOINT];
    struct stream *stream = tcp_accept(script->listener, 0, peer);
    if (stream && stream_send(stream, script->words.data, script->words.size)) {
        while (stream_receive(stream, peer, 1)) continue;
    }
    stream_close(stream);
    return NULL;
}

static void assert_driver_refuses(struct bytes words, const char *part) {
    char endpoint[MAX_ENDPOINT];
    struct script script = {tcp_listen("127.0.0.1:0", false, endpoint), words};
    pthread_t thread;
    assert_ok(script.listener >= 0 && pthread_create(&thread, NULL, recite, &script) == 0);
    assert_null(ggml_backend_rpc_add_server(endpoint));
    assert_error(GGML_ERROR_IO, part);
    pthread_join(thread, NULL);
    close(script.listener);
}

static void a_mismatch_is_reported_as_one(void **state) {
    (void)state;
    static const char web_server[] = "HTTP/1.1 400 Bad Request\r\n\r\n";
    const struct greeting own = {GREETING_MAGIC, PROTOCOL_VERSION, GGML_OP_COUNT, false};
    struct greeting newer = own;
    newer.version = 99;
    assert_driver_refuses(BYTES_OF(web_server), "protocol mismatch: the worker is not Cria's");
    assert_driver_refuses(BYTES_OF(newer), "protocol mismatch: the worker speaks version 99");

    struct __attribute__((packed)) {
        struct greeting greeting;
        struct header heartbeat, header;
        struct offer offer;
    } liar = {own, {.kind = REPLY_BUSY}, {REPLY_DONE, sizeof(struct offer), 0}, {.n_devices = MAX_DEVICES + 1}};
    assert_driver_refuses(BYTES_OF(liar), "list of devices is malformed");
    liar.header.body_size++;
    assert_driver_refuses(BYTES_OF(liar), "bytes is malformed");

    struct worker_process worker;
    worker_start(&worker, NO_ARGUMENTS);
    struct stream *stream = tcp_connect(worker.endpoint, 0);
    assert_ok(stream && stream_send(stream, &newer, sizeof newer));
    web_read_until(worker.log, "protocol mismatch: the driver speaks version 99");
    stream_close(stream);
    assert_serves(worker.endpoint);
    worker_kill(&worker);
}

/* Returns the bytes that it took to write the weights to a new worker. */
static uint64_t load_weights(void) {
    struct worker_process worker;
    worker_start(&worker, ARGV("-c"));
    struct doubling d = doubling_new(worker.endpoint);
    const uint64_t before = traffic_of(&d).bytes_sent;
    ggml_backend_buffer_set_usage(d.buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    assert_doubles(&d);
    const uint64_t n_sent = traffic_of(&d).bytes_sent - before;
    doubling_free(&d);
    worker_kill(&worker);
    return n_sent;
}

static void cached_weights_travel_once_unless_damaged(void **state) {
    (void)state;
    glob_t files;
    setenv("LLAMA_CACHE", test_scratch_path("cache"), true);
    assert_true(load_weights() > sizeof input);
    if (glob(test_scratch_path("cache/rpc/*"), 0, NULL, &files) != 0) skip(); /* the disk is nearly full */
    assert_int_equal(files.gl_pathc, 2);
    assert_true(load_weights() < 1000);

    FILE *file = fopen(files.gl_pathv[0], "r+b");
    assert_ok(file && fputs("damage", file) >= 0 && fclose(file) == 0);
    assert_in_range(load_weights(), sizeof input - MAX_TRANSFER, MAX_TRANSFER + 1000);
    assert_true(load_weights() < 1000);
    globfree(&files);
}

int main(void) {
    for (int i = 0; i < N; i++) input[i] = (float)i;
    unsetenv(GGML_RPC_KEY_VARIABLE);
    ggml_backend_register(rpc_module_reg());
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lost_worker_is_named_and_can_return),
        cmocka_unit_test(a_stalled_worker_is_given_up),
        cmocka_unit_test(the_customary_functions_work),
        cmocka_unit_test(queued_work_takes_one_round_trip),
        cmocka_unit_test(a_failure_shows_once_at_the_mark_that_covers_it),
        cmocka_unit_test(only_the_right_key_is_served),
        cmocka_unit_test(a_mismatch_is_reported_as_one),
        cmocka_unit_test(cached_weights_travel_once_unless_damaged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
