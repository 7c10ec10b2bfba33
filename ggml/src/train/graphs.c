/* A trainer's graphs, and the state that they share. */
#include "core/graph.h"
#include "ops/rules.h"
#include "train/trainer.h"

enum { NODES_PER_OP = 32, OWN_NODES = 64 }; /* bounds for an op with its gradient, and for the loss */

static bool is_weight(const struct ggml_tensor *node) { return node->flags & GGML_TENSOR_FLAG_PARAM; }

static bool has_labels(ggml_opt_context_t opt) { return opt->params.loss_type >= GGML_OPT_LOSS_TYPE_CROSS_ENTROPY; }

static bool make_state(ggml_opt_context_t opt, const struct ggml_cgraph *forward) {
    for (int i = 0; i < forward->n_nodes; i++) opt->n_weights += is_weight(forward->nodes[i]);
    struct ggml_context *ctx = opt->state_ctx =
        ggml_init((struct ggml_init_params){(3 * (size_t)opt->n_weights + 3) * ggml_tensor_overhead(), NULL, true});
    struct weight_state *state = opt->weights = ggml_heap_alloc(opt->n_weights, sizeof *opt->weights);
    if (!ctx || !state) return false;
    const bool is_adamw = opt->params.optimizer == GGML_OPT_OPTIMIZER_TYPE_ADAMW;
    const bool has_moments = is_adamw && opt->params.build_type == GGML_OPT_BUILD_TYPE_OPT;
    for (int i = 0; opt->params.build_type != GGML_OPT_BUILD_TYPE_FORWARD && i < forward->n_nodes; i++) {
        const struct ggml_tensor *node = forward->nodes[i];
        if (!is_weight(node)) continue;
        *state++ = (struct weight_state){ggml_dup_tensor(ctx, node), has_moments ? ggml_dup_tensor(ctx, node) : NULL,
                                         has_moments ? ggml_dup_tensor(ctx, node) : NULL};
    }
    opt->loss_gradient = ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 1);
    opt->settings = ggml_new_tensor_1d(ctx, GGML_TYPE_F32, is_adamw ? 7 : 2);
    if (opt->is_static && has_labels(opt)) opt->labels = ggml_dup_tensor(ctx, opt->params.outputs);
    opt->state_buffer =
        ggml_backend_alloc_ctx_tensors(ctx, ggml_backend_sched_get_backend(opt->params.backend_sched, 0));
    if (!opt->state_buffer) return false;
    ggml_backend_buffer_clear(opt->state_buffer, 0);
    ggml_backend_tensor_set(opt->loss_gradient, &(float){1}, 0, sizeof(float));
    return true;
}

/* A mean is divided by the period too, so that the batches of a step add up to one mean. */
static struct ggml_tensor *build_loss(struct ggml_context *ctx, ggml_opt_context_t opt) {
    struct ggml_tensor *outputs = opt->params.outputs;
    const float per_batch = 1 / (float)opt->params.opt_period, per_value = per_batch / (float)ggml_nelements(outputs);
    switch (opt->params.loss_type) {
    case GGML_OPT_LOSS_TYPE_MEAN: return ggml_scale(ctx, ggml_sum(ctx, outputs), per_value);
    case GGML_OPT_LOSS_TYPE_SUM: return ggml_sum(ctx, outputs);
    case GGML_OPT_LOSS_TYPE_CROSS_ENTROPY:
        return ggml_scale(ctx, ggml_cross_entropy_loss(ctx, outputs, opt->labels), per_batch);
    default: return ggml_scale(ctx, ggml_sum(ctx, ggml_sqr(ctx, ggml_sub(ctx, outputs, opt->labels))), per_value);
    }
}

static struct ggml_tensor *classes_of(struct ggml_context *ctx, struct ggml_tensor *scores) {
    if (!scores) return NULL;
    return ggml_argmax(ctx, ggml_reshape_2d(ctx, op_contiguous(ctx, scores), scores->ne[0], ggml_nrows(scores)));
}

static bool add_loss(ggml_opt_context_t opt, struct ggml_cgraph *graph) {
    struct ggml_context *ctx = opt->graph_ctx;
    if (!opt->is_static && has_labels(opt) && !(opt->labels = ggml_dup_tensor(ctx, opt->params.outputs))) return false;
    ggml_set_input(opt->labels);
    opt->loss = ggml_set_name(build_loss(ctx, opt), "loss");
    ggml_set_loss(opt->loss);
    ggml_build_forward_expand(graph, opt->loss);
    if (opt->params.loss_type == GGML_OPT_LOSS_TYPE_CROSS_ENTROPY) {
        opt->predictions = classes_of(ctx, opt->params.outputs);
        opt->n_correct = ggml_count_equal(ctx, opt->predictions, classes_of(ctx, opt->labels));
        ggml_set_output(opt->predictions);
        ggml_build_forward_expand(graph, opt->n_correct);
    }
    return cgraph_check_built(graph);
}

static bool add_gradients(ggml_opt_context_t opt, struct ggml_cgraph *graph) {
    struct ggml_tensor **accumulators =
        graph ? ggml_new_buffer(opt->graph_ctx, graph->n_nodes * sizeof(struct ggml_tensor *)) : NULL;
    if (!accumulators) return false;
    for (int i = 0, n_weights = 0; i < graph->n_nodes; i++) {
        const struct ggml_tensor *node = graph->nodes[i];
        accumulators[i] = node == opt->loss ? opt->loss_gradient : NULL;
        if (!is_weight(node)) continue;
        if (n_weights == opt->n_weights)
            return ggml_set_error(GGML_ERROR_INVALID, "the graph has more parameters than the first had");
        if (!node->data) return ggml_set_error(GGML_ERROR_INVALID, "the parameter %s has no memory", TENSOR_TEXT(node));
        accumulators[i] = opt->weights[n_weights++].gradient;
    }
    ggml_build_backward_expand(opt->graph_ctx, graph, accumulators);
    return cgraph_check_built(graph);
}

static bool add_step(ggml_opt_context_t opt, struct ggml_cgraph *graph) {
    const struct weight_state *state = opt->weights;
    for (int i = 0, n_nodes = ggml_graph_n_nodes(graph); i < n_nodes; i++) {
        struct ggml_tensor *node = graph->nodes[i], *g = ggml_graph_get_grad(graph, node);
        if (!is_weight(node)) continue;
        if (g)
            ggml_build_forward_expand(graph, state->mean ? ggml_opt_step_adamw(opt->graph_ctx, node, g, state->mean,
                                                                               state->square, opt->settings)
                                                         : ggml_opt_step_sgd(opt->graph_ctx, node, g, opt->settings));
        state++;
    }
    return cgraph_check_built(graph);
}

static size_t count_tensors(const struct ggml_context *ctx) {
    size_t count = 0;
    for (struct ggml_tensor *t = ggml_get_first_tensor(ctx); t; t = ggml_get_next_tensor(ctx, t)) count++;
    return count;
}

bool trainer_build(ggml_opt_context_t opt, struct ggml_cgraph *forward) {
    const struct ggml_error *earlier = ggml_context_error(opt->params.ctx_compute);
    if (earlier) return ggml_set_error(earlier->kind, "%s", earlier->message);
    if (!opt->params.inputs || !opt->params.outputs)
        return ggml_set_error(GGML_ERROR_INVALID, "the inputs or the outputs are NULL");
    ggml_set_input(opt->params.inputs);
    ggml_set_output(opt->params.outputs);

    const size_t size =
        OWN_NODES + NODES_PER_OP * (forward ? (size_t)forward->n_entries : count_tensors(opt->params.ctx_compute));
    ggml_free(opt->graph_ctx);
    memset(opt->graphs, 0, sizeof opt->graphs);
    opt->loss = opt->predictions = opt->n_correct = opt->labels = NULL;
    struct ggml_context *ctx = opt->graph_ctx = ggml_init((struct ggml_init_params){
        size * ggml_tensor_overhead() + STAGE_COUNT * ggml_graph_overhead_custom(size, true), NULL, true});
    struct ggml_cgraph *graph = ctx ? ggml_new_graph_custom(ctx, size, true) : NULL;
    if (!graph) return false;
    if (forward) ggml_graph_cpy(forward, graph);
    ggml_build_forward_expand(graph, opt->params.outputs);
    if (!cgraph_check_built(graph) || (!opt->state_ctx && !make_state(opt, graph)) || !add_loss(opt, graph))
        return false;
    opt->graphs[STAGE_FORWARD] = graph;
    if (opt->params.build_type == GGML_OPT_BUILD_TYPE_FORWARD) return true;
    if (!add_gradients(opt, graph = opt->graphs[STAGE_GRADIENTS] = ggml_graph_dup(ctx, graph, true))) return false;
    return opt->params.build_type == GGML_OPT_BUILD_TYPE_GRAD ||
           add_step(opt, opt->graphs[STAGE_STEP] = ggml_graph_dup(ctx, graph, true));
}
