/* The op suite: every case under reference/, on every instruction set and buffer type of the CPU.
 *
 * With arguments, BACKEND [PATTERN], it runs the cases whose names match on that backend's devices. */
#include "reference/devices.h"
#include "reference/lists.h"

#include "cpu/kernels.h"
#include "ops/table.h"
#include "support/gpus.h"

#include <stdlib.h>
#include <string.h>

enum { GRAPH_SIZE = 256, MANY_THREADS = 3, MAX_CASES = 1024 };

static ggml_backend_t backend;
static bool op_was_run[GGML_OP_COUNT];

static double *compute(const struct trial *trial, ggml_backend_buffer_type_t first_type, const char *where) {
    struct run run;
    run_init(&run, trial, backend, first_type);
    struct ggml_cgraph *graph = ggml_new_graph_custom(run.ctx, GRAPH_SIZE, false);
    ggml_build_forward_expand(graph, run.result);
    run_allocate(&run, backend, graph);
    assert_ok(ggml_backend_graph_compute(backend, graph) == GGML_STATUS_SUCCESS);
    for (int i = 0; i < ggml_graph_n_nodes(graph); i++) op_was_run[ggml_graph_node(graph, i)->op] = true;
    double *values = read_values(run.result);
    check_result(trial, run.result, values, 0, where);
    run_free(&run);
    return values;
}

static void check_same_bits(const struct trial *trial, const double *first, double *again, const char *where) {
    for (int64_t n = 0; n < count_of(trial->expected.ne); n++) {
        if (first[n] == again[n] || (isnan(first[n]) && isnan(again[n]))) continue;
        test_fail("%s, %s: value %d changed from %a to %a", trial->label, where, (int)n, first[n], again[n]);
    }
    free(again);
}

/* The process's choice of kernels is an ordinary variable, so the suite can walk it through the levels. */
static bool use_instruction_set(size_t level) { return cpu_kernels_at(level, (struct cpu_kernels *)cpu_kernels()); }

static void try_on_cpu(const struct trial *trial, bool has_weights) {
    ggml_backend_buffer_type_t plain = ggml_backend_cpu_buffer_type();
    double *first = NULL;
    for (size_t level = 0; use_instruction_set(level); level++) {
        const char *isa = ggml_cpu_isa_name();
        ggml_backend_cpu_set_n_threads(backend, 1);
        double *values = compute(trial, plain, isa);
        /* BF16 weights may use the CPU's own dot product. */
        if (first && trial->spec.operands[0].type != GGML_TYPE_BF16)
            check_same_bits(trial, values, first, isa);
        else
            free(first);
        first = values;
        if (!has_weights) continue;
        check_same_bits(trial, first, compute(trial, ggml_backend_cpu_packed_buffer_type(), isa), "packed");
    }
    assert_ok(first);
    ggml_backend_cpu_set_n_threads(backend, MANY_THREADS);
    check_same_bits(trial, first, compute(trial, plain, "threads"), "threads");
    free(first);
}

static void run_case(void **state) {
    const struct op_case *spec = *state;
    const bool has_weights = spec->operands[0].type == ANY_WEIGHTS;
    bool is_supported = true;
    for (int type = 0; type < (has_weights ? GGML_TYPE_COUNT : 1); type++) {
        if (has_weights && !ggml_get_type_traits(type)->to_float) continue;
        struct trial trial;
        trial_init(&trial, spec, type, 1 + type);
        if (ggml_backend_is_cpu(backend)) {
            try_on_cpu(&trial, has_weights);
            if (!spec->no_gradient && (!has_weights || type == GGML_TYPE_F16)) check_gradients(&trial, backend);
        } else {
            is_supported = try_on_device(&trial, backend);
        }
        trial_free(&trial);
    }
    if (!is_supported) skip();
}

static void every_op_has_a_case(void **state) {
    (void)state;
    for (int op = 0; op < GGML_OP_COUNT; op++) {
        if (op_info_of(op)->rule && !op_was_run[op]) test_fail("%s has no case in the suite", ggml_op_name(op));
    }
}

int main(int argc, char **argv) {
    static struct CMUnitTest tests[MAX_CASES];
    size_t n_tests = 0;
    for (size_t i = 0; i < GGML_COUNTOF(lists); i++) {
        for (const struct op_case *spec = lists[i]; spec->name; spec++) {
            tests[n_tests++] = (struct CMUnitTest){spec->name, run_case, .initial_state = (void *)spec};
        }
    }
    if (argc == 1) tests[n_tests++] = (struct CMUnitTest)cmocka_unit_test(every_op_has_a_case);
    if (argc > 2) cmocka_set_test_filter(argv[2]);

    ggml_backend_reg_t reg = argc > 1 ? test_register_gpu(argv[1]) : ggml_backend_cpu_reg();
    if (!reg) return TEST_SKIPPED;
    int n_failed = 0;
    for (size_t i = 0; i < ggml_backend_reg_dev_count(reg); i++) {
        backend = ggml_backend_dev_init(ggml_backend_reg_dev_get(reg, i), NULL);
        assert_ok(backend);
        n_failed += _cmocka_run_group_tests(ggml_backend_name(backend), tests, n_tests, NULL, NULL);
        ggml_backend_free(backend);
    }
    return n_failed != 0;
}
