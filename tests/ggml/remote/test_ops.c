/* The op suite on a worker, where every case must give the local CPU's bits, and then as seeds for malformed graphs.
 * An argument sets the number of those for each case. */
#include "../ops/reference/lists.h"
#include "../ops/reference/trial.h"
#include "ops/mutants.h"
#include "remote/driver/describe.h"
#include "remote/functions.h"
#include "support/workers.h"

#include <stdlib.h>
#include <string.h>

enum { GRAPH_SIZE = 256 };

static ggml_backend_t local, remote;
static int n_mutants = 40;

static struct ggml_cgraph *prepare(struct run *run, const struct trial *trial, ggml_backend_t backend, bool packs) {
    ggml_backend_dev_t device = ggml_backend_get_device(backend);
    run_init(run, trial, backend,
             packs ? *ggml_backend_dev_get_extra_bufts(device) : ggml_backend_dev_buffer_type(device));
    struct ggml_cgraph *graph = ggml_new_graph_custom(run->ctx, GRAPH_SIZE, false);
    ggml_build_forward_expand(graph, run->result);
    run_allocate(run, backend, graph);
    return graph;
}

static bool calls_back(struct ggml_cgraph *graph) {
    bool any = false;
    for (int i = 0; i < ggml_graph_n_nodes(graph); i++) {
        const struct ggml_tensor *node = ggml_graph_node(graph, i);
        if (ggml_backend_supports_op(remote, node) == op_calls_back(node->op)) test_fail("%s", ggml_op_desc(node));
        any |= op_calls_back(node->op);
    }
    return any;
}

static void compare(const struct trial *trial, bool packs) {
    struct run here, there;
    struct ggml_cgraph *graph = prepare(&there, trial, remote, packs);
    if (calls_back(graph)) {
        assert_int_equal(ggml_backend_graph_compute(remote, graph), GGML_STATUS_FAILED);
        assert_error(GGML_ERROR_UNSUPPORTED, "calls a function");
        run_free(&there);
        return;
    }
    if (ggml_backend_graph_compute(remote, graph) != GGML_STATUS_SUCCESS)
        test_fail("%s: %s", trial->label, ggml_last_error()->message);
    assert_ok(ggml_backend_graph_compute(local, prepare(&here, trial, local, packs)) == GGML_STATUS_SUCCESS);
    double *got = read_values(there.result), *want = read_values(here.result);
    check_result(trial, there.result, got, 0, "on a worker");
    if (memcmp(got, want, count_of(trial->expected.ne) * sizeof *got) != 0) test_fail("%s: other bits", trial->label);
    free(got);
    free(want);
    run_free(&here);
    run_free(&there);
}

static void every_case_gives_the_local_bits(void **state) {
    (void)state;
    for (size_t i = 0; i < GGML_COUNTOF(lists); i++) {
        for (const struct op_case *spec = lists[i]; spec->name; spec++) {
            struct trial trial;
            trial_init(&trial, spec, GGML_TYPE_Q4_K, 1);
            compare(&trial, false);
            if (spec->operands[0].type == ANY_WEIGHTS) compare(&trial, true);
            trial_free(&trial);
        }
    }
}

static void a_malformed_graph_is_refused_or_stays_in_its_memory(void **state) {
    (void)state;
    struct mutant_counts counts = {0};
    uint64_t seed = 0;
    for (size_t i = 0; i < GGML_COUNTOF(lists); i++) {
        for (const struct op_case *spec = lists[i]; spec->name; spec++) {
            struct trial trial;
            struct run run;
            size_t count = 0;
            trial_init(&trial, spec, GGML_TYPE_Q8_0, 1);
            struct wire_tensor *tensors =
                describe_graph(prepare(&run, &trial, remote, false), ggml_backend_get_device(remote), &count);
            if (tensors && count > 0) try_mutants(tensors, count, ++seed, n_mutants, &counts);
            free(tensors);
            run_free(&run);
            trial_free(&trial);
        }
    }
    print_message("%zu refused, %zu failed, %zu computed\n", counts.n_refused, counts.n_failed, counts.n_computed);
    assert_true(counts.n_refused > 0 && counts.n_failed > 0 && counts.n_computed > counts.n_refused / 4);
}

int main(int argc, char **argv) {
    struct worker_process worker;
    if (argc > 1) n_mutants = (int)strtol(argv[1], NULL, 10);
    ggml_backend_register(rpc_module_reg());
    worker_start(&worker, NO_ARGUMENTS);
    assert_ok(remote = ggml_backend_rpc_init(worker.endpoint, 0));
    assert_ok(local = ggml_backend_cpu_init());
    ggml_backend_cpu_set_n_threads(local, 1);
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_case_gives_the_local_bits),
                                       cmocka_unit_test(a_malformed_graph_is_refused_or_stays_in_its_memory)};
    const int n_failed = cmocka_run_group_tests(tests, NULL, NULL);
    ggml_backend_free(local);
    ggml_backend_free(remote);
    worker_kill(&worker);
    return n_failed;
}
