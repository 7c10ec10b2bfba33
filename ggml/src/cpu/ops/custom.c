#include "cpu/step.h"

struct call {
    struct ggml_tensor *node;
    struct custom_params params;
    int n_tasks;
};

static void call_function(void *context, size_t task, void *memory) {
    GGML_UNUSED(memory);
    const struct call *call = context;
    struct ggml_tensor *dst = call->node, *a = dst->src[0], *b = dst->src[1], *c = dst->src[2];
    void (*function)(void) = call->params.function;
    void *data = call->params.userdata;
    switch (dst->op) {
    case GGML_OP_MAP_CUSTOM1: ((ggml_custom1_op_t)function)(dst, a, (int)task, call->n_tasks, data); break;
    case GGML_OP_MAP_CUSTOM2: ((ggml_custom2_op_t)function)(dst, a, b, (int)task, call->n_tasks, data); break;
    case GGML_OP_MAP_CUSTOM3: ((ggml_custom3_op_t)function)(dst, a, b, c, (int)task, call->n_tasks, data); break;
    default: ((ggml_custom_op_t)function)(dst, (int)task, call->n_tasks, data);
    }
}

bool run_custom(const struct step *step, struct ggml_threadpool *pool) {
    struct call call = {(struct ggml_tensor *)step->node, custom_params_of(step->node), (int)pool_n_threads(pool)};
    if (call.params.n_tasks != GGML_N_TASKS_MAX) call.n_tasks = GGML_MIN(call.n_tasks, call.params.n_tasks);
    pool_run(pool, call.n_tasks, call_function, &call);
    return true;
}
