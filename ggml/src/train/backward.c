/* Reverse-mode differentiation: walks a graph from its loss to its parameters, and appends the gradients' ops. */
#include "core/context.h"
#include "core/graph.h"
#include "ops/rules.h"
#include "train/gradients.h"

#include <stdlib.h>

void ggml_set_param(struct ggml_tensor *tensor) {
    if (tensor) tensor->flags |= GGML_TENSOR_FLAG_PARAM;
}

void ggml_set_loss(struct ggml_tensor *tensor) {
    if (tensor) tensor->flags |= GGML_TENSOR_FLAG_LOSS | GGML_TENSOR_FLAG_OUTPUT;
}

struct walk {
    struct ggml_context *ctx;
    struct ggml_cgraph *graph;
    int n_nodes;  /* of the forward graph */
    bool *varies; /* by id: whether the tensor depends on a parameter */
};

/* The id of the tensor that takes the gradient of operand `k`, or -1 if none does. */
static int varying_operand(const struct walk *walk, const struct ggml_tensor *node, int k) {
    if (!node->src[k] || gradient_info_of(node->op)->constant >> k & 1) return -1;
    const int id = cgraph_id(walk->graph, node->src[k]);
    if (id < 0 || !walk->varies[id]) return -1;
    return node->op == GGML_OP_VIEW ? cgraph_id(walk->graph, node->view_src) : id;
}

static bool check_node(const struct ggml_tensor *node, bool varies) {
    if ((node->flags & GGML_TENSOR_FLAG_PARAM) && (node->op != GGML_OP_NONE || node->type != GGML_TYPE_F32))
        return ggml_set_error(GGML_ERROR_INVALID, "the parameter %s must be an f32 leaf", TENSOR_TEXT(node));
    if ((node->flags & GGML_TENSOR_FLAG_LOSS) && (!ggml_is_scalar(node) || node->type != GGML_TYPE_F32 || !varies))
        return ggml_set_error(GGML_ERROR_INVALID, "the loss %s must be one f32 value that depends on a parameter",
                              TENSOR_TEXT(node));
    if (varies && node->view_src && !op_is_layout_only(node->op) && node->op != GGML_OP_CPY)
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "%s %s works in place, and so has no gradient",
                              ggml_op_desc(node), TENSOR_TEXT(node));
    return true;
}

static bool find_varying(const struct walk *walk) {
    bool has_loss = false;
    for (int i = 0; i < walk->n_nodes; i++) {
        const struct ggml_tensor *node = walk->graph->nodes[i];
        bool varies = node->flags & GGML_TENSOR_FLAG_PARAM;
        for (int k = 0; k < GGML_MAX_SRC; k++)
            varies = varies || (is_float_type(node->type) && varying_operand(walk, node, k) >= 0);
        if (!check_node(node, varies)) return false;
        walk->varies[cgraph_id(walk->graph, node)] = varies;
        has_loss = has_loss || (node->flags & GGML_TENSOR_FLAG_LOSS);
    }
    return has_loss || ggml_set_error(GGML_ERROR_INVALID, "the graph has no loss: mark one with ggml_set_loss");
}

static bool pass_to_operands(const struct walk *walk, struct ggml_tensor *node, struct ggml_tensor *g) {
    gradient_rule *rule = gradient_info_of(node->op)->rule;
    for (int k = 0; k < GGML_MAX_SRC; k++) {
        const int id = varying_operand(walk, node, k);
        if (id < 0) continue;
        if (!rule) return ggml_set_error(GGML_ERROR_UNSUPPORTED, "%s has no gradient", ggml_op_desc(node));
        if (node->op == GGML_OP_VIEW && !walk->varies[id])
            return ggml_set_error(GGML_ERROR_UNSUPPORTED, "a view of the copy %s has no gradient",
                                  TENSOR_TEXT(node->src[0]));
        struct ggml_tensor *part = op_contiguous(walk->ctx, rule(walk->ctx, node, g, k));
        struct ggml_tensor **sum = &walk->graph->gradients[id].value;
        *sum = *sum ? ggml_add(walk->ctx, *sum, part) : part;
        if (!*sum) return false;
        ggml_build_forward_expand(walk->graph, *sum);
    }
    return true;
}

/* By now every node that reads this one has added its share. */
static bool visit(const struct walk *walk, struct ggml_tensor *node, struct ggml_tensor *accumulator) {
    struct cgraph_gradient *gradient = &walk->graph->gradients[cgraph_id(walk->graph, node)];
    if (accumulator && !(require_type(accumulator, GGML_TYPE_F32) && require_same_shape(accumulator, node)))
        return false;
    if (node->flags & GGML_TENSOR_FLAG_LOSS) {
        gradient->accumulator = accumulator ? accumulator : ggml_dup_tensor(walk->ctx, node);
        gradient->value =
            gradient->value ? ggml_add(walk->ctx, gradient->value, gradient->accumulator) : gradient->accumulator;
        return gradient->value && pass_to_operands(walk, node, gradient->value);
    }
    gradient->accumulator = accumulator;
    if (!gradient->value) return true;
    if (!pass_to_operands(walk, node, gradient->value)) return false;
    if (accumulator) gradient->value = ggml_add_inplace(walk->ctx, accumulator, gradient->value);
    if (node->flags & GGML_TENSOR_FLAG_PARAM) ggml_set_output(gradient->value);
    ggml_build_forward_expand(walk->graph, gradient->value);
    return true;
}

void ggml_build_backward_expand(struct ggml_context *ctx, struct ggml_cgraph *cgraph, struct ggml_tensor **grad_accs) {
    if (!cgraph || !cgraph_check_built(cgraph)) return;
    if (!cgraph->gradients) {
        ggml_set_error(GGML_ERROR_INVALID, "the graph was made without room for gradients");
        cgraph->error = *ggml_last_error();
        return;
    }
    const struct walk walk = {ctx, cgraph, cgraph->n_nodes, ggml_heap_alloc(cgraph->n_entries, sizeof(bool))};
    bool built = walk.varies && find_varying(&walk);
    for (int i = walk.n_nodes - 1; built && i >= 0; i--)
        built = visit(&walk, cgraph->nodes[i], grad_accs ? grad_accs[i] : NULL);
    if (!built && cgraph->error.kind == GGML_ERROR_NONE) cgraph->error = *ggml_last_error();
    free(walk.varies);
}

static struct cgraph_gradient gradient_of(const struct ggml_cgraph *graph, const struct ggml_tensor *node) {
    const int id = graph && graph->gradients && node ? cgraph_id(graph, node) : -1;
    return id < 0 ? (struct cgraph_gradient){0} : graph->gradients[id];
}

struct ggml_tensor *ggml_graph_get_grad(const struct ggml_cgraph *cgraph, const struct ggml_tensor *node) {
    return gradient_of(cgraph, node).value;
}

struct ggml_tensor *ggml_graph_get_grad_acc(const struct ggml_cgraph *cgraph, const struct ggml_tensor *node) {
    return gradient_of(cgraph, node).accumulator;
}

static void clear(struct ggml_tensor *tensor) { ggml_backend_tensor_memset(tensor, 0, 0, ggml_nbytes(tensor)); }

void ggml_graph_reset(struct ggml_cgraph *cgraph) {
    for (int i = 0; i < ggml_graph_n_nodes(cgraph); i++) {
        struct ggml_tensor *node = cgraph->nodes[i], *accumulator = ggml_graph_get_grad_acc(cgraph, node);
        if (node->op == GGML_OP_OPT_STEP_ADAMW) {
            clear(node->src[2]);
            clear(node->src[3]);
        }
        if (accumulator) clear(accumulator);
        if (accumulator && (node->flags & GGML_TENSOR_FLAG_LOSS))
            ggml_backend_tensor_set(accumulator, &(float){1}, 0, sizeof(float));
    }
}
