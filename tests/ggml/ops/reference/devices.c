#include "devices.h"

#include "ops/params.h"

#include <stdlib.h>
#include <string.h>

enum { GRAPH_SIZE = 256 };

/* A device may leave these to the CPU. It must have every other op, in every case of the suite. */
static const enum ggml_op optional_ops[] = {
    GGML_OP_MAP_CUSTOM1,
    GGML_OP_MAP_CUSTOM2,
    GGML_OP_MAP_CUSTOM3,
    GGML_OP_CUSTOM,
    GGML_OP_REPEAT_BACK,
    GGML_OP_GET_ROWS_BACK,
    GGML_OP_POOL_2D_BACK,
    GGML_OP_OPT_STEP_SGD,
    GGML_OP_OPT_STEP_ADAMW,
    GGML_OP_CROSS_ENTROPY_LOSS,
    GGML_OP_COUNT_EQUAL,
    GGML_OP_DIAG,
    GGML_OP_TIMESTEP_EMBEDDING,
    GGML_OP_GET_REL_POS,
    GGML_OP_CUMSUM,
    GGML_OP_SSM_SCAN,
    GGML_OP_RWKV_WKV6,
    GGML_OP_RWKV_WKV7,
    GGML_OP_GATED_LINEAR_ATTN,
    GGML_OP_GATED_DELTA_NET,
    GGML_OP_SOLVE_TRI,
};

/* Matrix hardware rounds both factors of these to 16-bit floats, each by up to 2^-11. */
static const enum ggml_op product_ops[] = {GGML_OP_MUL_MAT, GGML_OP_MUL_MAT_ID, GGML_OP_CONV_2D, GGML_OP_PAGED_ATTN,
                                           GGML_OP_FLASH_ATTN_EXT};

/* The least tolerance that a backend gets; one that is not listed gets the CPU's. A GPU's exp and division are off by a
 * few last places. */
static const struct {
    const char *backend;
    double ordinary, products;
} tolerances[] = {
    {"Vulkan", 1e-5, 2e-3},
    {"CUDA", 1e-5, 2e-3},
};

static bool is_among(enum ggml_op op, const enum ggml_op *ops, size_t n_ops) {
    for (size_t i = 0; i < n_ops; i++) {
        if (ops[i] == op) return true;
    }
    return false;
}

static double least_tolerance(ggml_backend_t backend, struct ggml_cgraph *graph) {
    const char *name = ggml_backend_reg_name(ggml_backend_dev_backend_reg(ggml_backend_get_device(backend)));
    bool has_product = false;
    for (int i = 0; i < ggml_graph_n_nodes(graph); i++)
        has_product |= is_among(ggml_graph_node(graph, i)->op, product_ops, GGML_COUNTOF(product_ops));
    for (size_t i = 0; i < GGML_COUNTOF(tolerances); i++) {
        if (strcmp(tolerances[i].backend, name) == 0)
            return has_product ? tolerances[i].products : tolerances[i].ordinary;
    }
    return 0;
}

/* Rotation on several axes is optional too. */
static bool is_optional(const struct ggml_tensor *node) {
    if (node->op == GGML_OP_ROPE) return rope_params_of(node).mode > GGML_ROPE_TYPE_NEOX;
    return is_among(node->op, optional_ops, GGML_COUNTOF(optional_ops));
}

static bool is_supported(const struct trial *trial, ggml_backend_t backend, struct ggml_cgraph *graph) {
    bool has_all = true;
    for (int i = 0; i < ggml_graph_n_nodes(graph); i++) {
        const struct ggml_tensor *node = ggml_graph_node(graph, i);
        if (ggml_backend_supports_op(backend, node)) continue;
        if (!is_optional(node))
            test_fail("%s: %s lacks %s", trial->label, ggml_backend_name(backend), ggml_op_desc(node));
        has_all = false;
    }
    return has_all;
}

bool try_on_device(const struct trial *trial, ggml_backend_t backend) {
    struct run run;
    run_init(&run, trial, backend, ggml_backend_get_default_buffer_type(backend));
    struct ggml_cgraph *graph = ggml_new_graph_custom(run.ctx, GRAPH_SIZE, false);
    ggml_build_forward_expand(graph, run.result);
    if (!is_supported(trial, backend, graph)) {
        run_free(&run);
        return false;
    }
    run_allocate(&run, backend, graph);
    ggml_backend_graph_plan_t plan = ggml_backend_graph_plan_create(backend, graph);
    assert_ok(plan);
    for (int round = 0; round < 2; round++) {
        if (round > 0) run_write_operands(&run, trial);
        assert_ok(ggml_backend_graph_plan_compute(backend, plan) == GGML_STATUS_SUCCESS);
        double *values = read_values(run.result);
        check_result(trial, run.result, values, least_tolerance(backend, graph),
                     round == 0 ? ggml_backend_name(backend) : "replayed");
        free(values);
    }
    ggml_backend_graph_plan_free(backend, plan);
    run_free(&run);
    return true;
}
