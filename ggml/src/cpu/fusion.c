#include "cpu/fusion.h"

#include "core/graph.h"

/* The allocator reuses memory as if nodes ran one by one, so a fused step has to check what it may write early. */
static bool overlap(const struct ggml_tensor *a, const struct ggml_tensor *b) {
    if (!a || !b) return false;
    const uintptr_t a_start = (uintptr_t)a->data, b_start = (uintptr_t)b->data;
    return a_start < b_start + ggml_nbytes(b) && b_start < a_start + ggml_nbytes(a);
}

static bool apart_or_same(const struct ggml_tensor *out, const struct ggml_tensor *operand) {
    return !overlap(out, operand) ||
           (out->data == operand->data && ggml_are_same_shape(out, operand) && ggml_are_same_stride(out, operand));
}

/* If `next` is `op` of `node`, which nothing else reads, returns its other operand: whole rows, one or all. */
static const struct ggml_tensor *row_operand(const struct ggml_cgraph *graph, const struct ggml_tensor *node,
                                             const struct ggml_tensor *next, enum ggml_op op) {
    if (!next || next->op != op || (next->src[0] != node && next->src[1] != node)) return NULL;
    const struct ggml_tensor *other = next->src[next->src[0] == node];
    const bool fits = ggml_are_same_shape(next, node) && other->ne[0] == node->ne[0] &&
                      (ggml_nrows(other) == 1 || ggml_are_same_shape(other, node));
    return fits && cgraph_is_private(graph, node) && !node->view_src && ggml_is_contiguous(next) &&
                   ggml_is_contiguous(other) && apart_or_same(next, other) && other->type == GGML_TYPE_F32
               ? other
               : NULL;
}

static size_t fuse_norm(struct step *step, const struct ggml_cgraph *graph, struct ggml_tensor *const *nodes) {
    const struct ggml_tensor *weights = row_operand(graph, nodes[0], nodes[1], GGML_OP_MUL);
    if (!weights || ggml_nrows(weights) != 1 || !apart_or_same(nodes[1], nodes[0]->src[0])) return 1;
    step->norm_weights = weights;
    step->out = nodes[1];
    return 2;
}

static bool share_inputs(const struct ggml_tensor *a, const struct ggml_tensor *b) {
    return b && a->op == b->op && a->src[1] == b->src[1] && a->src[2] == b->src[2] &&
           a->src[0]->ne[2] == b->src[0]->ne[2] && a->src[0]->ne[3] == b->src[0]->ne[3];
}

static bool fuse_glu(struct step *step, const struct ggml_cgraph *graph, struct ggml_tensor *const *nodes) {
    const struct ggml_tensor *glu = share_inputs(nodes[0], nodes[1]) ? nodes[2] : NULL;
    if (!glu || glu->op != GGML_OP_GLU || glu->src[0] == glu->src[1] || glu_params_of(glu).swapped) return false;
    for (int i = 0; i < 2; i++) {
        const struct ggml_tensor *node = glu->src[i];
        if ((node != nodes[0] && node != nodes[1]) || !cgraph_is_private(graph, node) || overlap(glu, node->src[0])) {
            return false;
        }
        step->products[i] = (struct product){.node = node};
    }
    step->n_products = 2;
    step->out = step->glu = glu;
    return true;
}

static bool writes_over(const struct product *writer, const struct product *other) {
    return overlap(writer->out, other->out) || overlap(writer->out, other->addend) ||
           overlap(writer->out, other->node->src[0]);
}

static bool can_join(const struct step *step, const struct product *next) {
    for (const struct product *earlier = step->products; earlier < step->products + step->n_products; earlier++) {
        if (writes_over(earlier, next) || writes_over(next, earlier) || overlap(earlier->out, next->node->src[1]) ||
            overlap(earlier->out, next->node->src[2])) {
            return false;
        }
    }
    return true;
}

static size_t fuse_products(struct step *step, const struct ggml_cgraph *graph, struct ggml_tensor *const *nodes) {
    if (fuse_glu(step, graph, nodes)) return 3;
    /* Under NUMA a step has one matrix, so that the threads' shares of its tiles match the nodes'. */
    const int most = ggml_is_numa() ? 1 : MAX_PRODUCTS;
    size_t n_taken = 0;
    while (step->n_products < most && share_inputs(nodes[0], nodes[n_taken])) {
        const struct ggml_tensor *node = nodes[n_taken], *next = nodes[n_taken + 1];
        const struct ggml_tensor *addend = row_operand(graph, node, next, GGML_OP_ADD);
        const bool adds = addend && !overlap(next, node->src[0]);
        const struct product product = {node, adds ? addend : NULL, adds ? next : node};
        if (!can_join(step, &product)) break;
        step->products[step->n_products++] = product;
        n_taken += adds ? 2 : 1;
    }
    return n_taken;
}

/* Whether `next` is `op` of the step's result, and may be written in its place. */
static bool continues_convolution(const struct step *step, const struct ggml_cgraph *graph,
                                  const struct ggml_tensor *next, enum ggml_op op) {
    return next && next->op == op && (next->src[0] == step->out || next->src[1] == step->out) &&
           cgraph_is_private(graph, step->out) && next->type == GGML_TYPE_F32 && ggml_are_same_shape(next, step->out) &&
           ggml_is_contiguous(next) && !overlap(next, step->node->src[0]) && !overlap(next, step->node->src[1]) &&
           !overlap(next, step->channel_bias) && apart_or_same(next, step->residual);
}

static const struct ggml_tensor *convolution_addend(const struct step *step, const struct ggml_cgraph *graph,
                                                    const struct ggml_tensor *next) {
    const struct ggml_tensor *addend =
        continues_convolution(step, graph, next, GGML_OP_ADD) ? next->src[next->src[0] == step->out] : NULL;
    return addend && addend->type == GGML_TYPE_F32 && ggml_is_contiguous(addend) && apart_or_same(next, addend) ? addend
                                                                                                                : NULL;
}

static size_t fuse_convolution(struct step *step, const struct ggml_cgraph *graph, struct ggml_tensor *const *nodes) {
    const int channels = window_params_of(step->node).is_2d ? 2 : 1;
    size_t n_taken = 1;
    const struct ggml_tensor *addend = convolution_addend(step, graph, nodes[n_taken]);
    if (addend && addend->ne[channels] == step->out->ne[channels] && ggml_nelements(addend) == addend->ne[channels]) {
        step->channel_bias = addend;
        step->out = nodes[n_taken++];
        addend = convolution_addend(step, graph, nodes[n_taken]);
    }
    if (addend && ggml_are_same_shape(addend, step->out)) {
        step->residual = addend;
        step->out = nodes[n_taken++];
    }
    if (continues_convolution(step, graph, nodes[n_taken], GGML_OP_UNARY))
        step->out = step->activation = nodes[n_taken++];
    return n_taken;
}

size_t fuse(struct step *step, const struct ggml_cgraph *graph, struct ggml_tensor *const *nodes) {
    *step =
        (struct step){.run = step_function_for(nodes[0]), .kernels = cpu_kernels(), .node = nodes[0], .out = nodes[0]};
    switch (nodes[0]->op) {
    case GGML_OP_MUL_MAT:
    case GGML_OP_MUL_MAT_ID: return fuse_products(step, graph, nodes);
    case GGML_OP_CONV_2D:
    case GGML_OP_CONV_2D_DW: return fuse_convolution(step, graph, nodes);
    case GGML_OP_NORM:
    case GGML_OP_RMS_NORM: return fuse_norm(step, graph, nodes);
    default: return 1;
    }
}
