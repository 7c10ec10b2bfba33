#include "core/context.h"
#include "ops/rules.h"

bool custom_rule(struct ggml_tensor *node) {
    const struct custom_params params = custom_params_of(node);
    if (!params.function) return ggml_set_error(GGML_ERROR_INVALID, "the function is NULL");
    return params.n_tasks > 0 || params.n_tasks == GGML_N_TASKS_MAX ||
           ggml_set_error(GGML_ERROR_INVALID, "there cannot be %d tasks", params.n_tasks);
}

#define FINISH_CUSTOM(draft, in_place)                                                                                 \
    finish(ctx, draft, (struct custom_params){(void (*)(void))fun, userdata, n_tasks}, in_place)

static struct ggml_tensor *finish(struct ggml_context *ctx, struct ggml_tensor draft, struct custom_params params,
                                  bool in_place) {
    memcpy(draft.op_params, &params, sizeof params);
    return op_finish_in_place(ctx, draft, in_place);
}

struct ggml_tensor *ggml_map_custom1(struct ggml_context *ctx, struct ggml_tensor *a, ggml_custom1_op_t fun,
                                     int n_tasks, void *userdata) {
    return FINISH_CUSTOM(op_draft(GGML_OP_MAP_CUSTOM1, a, NULL, NULL), false);
}

struct ggml_tensor *ggml_map_custom1_inplace(struct ggml_context *ctx, struct ggml_tensor *a, ggml_custom1_op_t fun,
                                             int n_tasks, void *userdata) {
    return FINISH_CUSTOM(op_draft(GGML_OP_MAP_CUSTOM1, a, NULL, NULL), true);
}

struct ggml_tensor *ggml_map_custom2(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                     ggml_custom2_op_t fun, int n_tasks, void *userdata) {
    return FINISH_CUSTOM(op_draft(GGML_OP_MAP_CUSTOM2, a, b, NULL), false);
}

struct ggml_tensor *ggml_map_custom2_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                             ggml_custom2_op_t fun, int n_tasks, void *userdata) {
    return FINISH_CUSTOM(op_draft(GGML_OP_MAP_CUSTOM2, a, b, NULL), true);
}

struct ggml_tensor *ggml_map_custom3(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                     struct ggml_tensor *c, ggml_custom3_op_t fun, int n_tasks, void *userdata) {
    return FINISH_CUSTOM(op_draft(GGML_OP_MAP_CUSTOM3, a, b, c), false);
}

struct ggml_tensor *ggml_map_custom3_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                             struct ggml_tensor *c, ggml_custom3_op_t fun, int n_tasks,
                                             void *userdata) {
    return FINISH_CUSTOM(op_draft(GGML_OP_MAP_CUSTOM3, a, b, c), true);
}

static bool add_operands(struct ggml_tensor *draft, int first, struct ggml_tensor *const *args, int n_args) {
    if (n_args < 0 || n_args > GGML_MAX_SRC - first || (n_args > 0 && !args))
        return ggml_set_error(GGML_ERROR_INVALID, "there cannot be %d arguments", n_args);
    for (int i = 0; i < n_args; i++) draft->src[first + i] = args[i];
    return true;
}

struct ggml_tensor *ggml_custom_4d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0, int64_t ne1, int64_t ne2,
                                   int64_t ne3, struct ggml_tensor **args, int n_args, ggml_custom_op_t fun,
                                   int n_tasks, void *userdata) {
    struct ggml_tensor draft = {.op = GGML_OP_CUSTOM, .type = type, .ne = {ne0, ne1, ne2, ne3}};
    return add_operands(&draft, 0, args, n_args) ? FINISH_CUSTOM(draft, false) : op_refuse(ctx, GGML_OP_CUSTOM);
}

struct ggml_tensor *ggml_custom_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor **args,
                                        int n_args, ggml_custom_op_t fun, int n_tasks, void *userdata) {
    if (!a) return context_refuse_null(ctx);
    struct ggml_tensor draft = op_draft(GGML_OP_CUSTOM, a, NULL, NULL);
    return add_operands(&draft, 1, args, n_args) ? FINISH_CUSTOM(draft, true) : op_refuse(ctx, GGML_OP_CUSTOM);
}
