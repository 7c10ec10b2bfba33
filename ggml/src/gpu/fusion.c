#include "gpu/fusion.h"

#include "core/graph.h"
#include "gpu/table.h"

bool gpu_tensors_overlap(const struct ggml_tensor *a, const struct ggml_tensor *b) {
    if (!a || !b) return false;
    const uintptr_t a_start = (uintptr_t)a->data, b_start = (uintptr_t)b->data;
    return a_start < b_start + ggml_nbytes(b) && b_start < a_start + ggml_nbytes(a);
}

static bool is_same_memory(const struct ggml_tensor *a, const struct ggml_tensor *b) {
    return a->data == b->data && a->type == b->type && ggml_are_same_shape(a, b) && ggml_are_same_stride(a, b);
}

/* Operand `k` of the chain's node `n`, or NULL if that is the value which is passed along. */
static const struct ggml_tensor *operand_at(const struct gpu_chain *chain, size_t n, int k) {
    const struct ggml_tensor *operand = chain->nodes[n]->src[k];
    return n > 0 && operand == chain->nodes[n - 1] ? NULL : operand;
}

static const struct ggml_tensor *written_states(const struct ggml_tensor *node) {
    if (node->op == GGML_OP_STATE_CONV) return node->src[CONV_SRC_STATES];
    return node->op == GGML_OP_STATE_SCAN ? node->src[SCAN_SRC_STATES] : NULL;
}

static bool touches(const struct gpu_chain *chain, const struct ggml_tensor *memory) {
    for (size_t n = 0; memory && n < chain->n_nodes; n++) {
        for (int k = 0; k < GGML_MAX_SRC; k++) {
            if (gpu_tensors_overlap(memory, operand_at(chain, n, k))) return true;
        }
    }
    return gpu_tensors_overlap(memory, chain->out);
}

bool gpu_chain_writes(const struct gpu_chain *chain, const struct ggml_tensor *tensor) {
    return gpu_tensors_overlap(chain->out, tensor) || gpu_tensors_overlap(written_states(chain->node), tensor);
}

bool gpu_chains_conflict(const struct gpu_chain *a, const struct gpu_chain *b) {
    return touches(a, b->out) || touches(b, a->out) || touches(a, written_states(b->node)) ||
           touches(b, written_states(a->node));
}

static const enum ggml_unary_op gates[GGML_GLU_OP_COUNT] = {
    [GGML_GLU_OP_REGLU] = GGML_UNARY_OP_RELU,
    [GGML_GLU_OP_GEGLU] = GGML_UNARY_OP_GELU,
    [GGML_GLU_OP_SWIGLU] = GGML_UNARY_OP_SILU,
    [GGML_GLU_OP_GEGLU_ERF] = GGML_UNARY_OP_GELU_ERF,
    [GGML_GLU_OP_GEGLU_QUICK] = GGML_UNARY_OP_GELU_QUICK,
};

/* Half 0 of a GLU is its first operand, or the start of each of its rows. */
static struct gpu_view glu_half(const struct ggml_tensor *node, int half) {
    if (node->src[1]) return gpu_view_of(node->src[half]);
    struct gpu_view view = gpu_view_of(node->src[0]);
    view.ne[0] = node->ne[0];
    view.data += half * node->ne[0] * sizeof(float);
    return view;
}

struct gpu_view gpu_gate_view(const struct ggml_tensor *node) {
    return glu_half(node, !!glu_params_of(node).swapped);
}

static bool push(struct gpu_result *result, struct gpu_step step) {
    if (result->n_steps == GPU_MAX_STEPS) return false;
    result->steps[result->n_steps++] = step;
    return true;
}

static bool push_function(struct gpu_result *result, int function, float a, float b) {
    return push(result, (struct gpu_step){.function = function, .a = a, .b = b});
}

static bool push_arithmetic(struct gpu_result *result, int function, const struct ggml_tensor *node, int given) {
    return push(result, (struct gpu_step){gpu_repeated_view(node->src[!given], node), .function = function});
}

static bool push_glu(struct gpu_result *result, const struct ggml_tensor *node, int given) {
    const struct glu_params params = glu_params_of(node);
    struct gpu_step step = {glu_half(node, !given), .function = GPU_GATED, .gate = gates[params.function]};
    if (given != !!params.swapped) return push(result, step);
    step.function = GPU_MULTIPLY;
    return push_function(result, step.gate, 0, 0) && push(result, step);
}

static bool push_band(struct gpu_result *result, struct band_params band) {
    return push(result,
                (struct gpu_step){.function = GPU_BAND, .a = (float)band.low, .b = (float)band.high, .c = band.filler});
}

/* Adds the steps that turn operand `given` of an elementwise node into its result. */
static bool push_node(struct gpu_result *result, const struct ggml_tensor *node, int given) {
    switch (node->op) {
    case GGML_OP_ADD: return push_arithmetic(result, GPU_ADD, node, given);
    case GGML_OP_MUL: return push_arithmetic(result, GPU_MULTIPLY, node, given);
    case GGML_OP_SUB: return given == 0 && push_arithmetic(result, GPU_SUBTRACT, node, given);
    case GGML_OP_DIV: return given == 0 && push_arithmetic(result, GPU_DIVIDE, node, given);
    case GGML_OP_GLU: return push_glu(result, node, given);
    case GGML_OP_UNARY: return push_function(result, unary_params_of(node).function, 0, 0);
    case GGML_OP_SCALE:
        return push_function(result, GPU_AFFINE, scale_params_of(node).scale, scale_params_of(node).bias);
    case GGML_OP_CLAMP: return push_function(result, GPU_CLAMP, clamp_params_of(node).min, clamp_params_of(node).max);
    case GGML_OP_LEAKY_RELU: return push_function(result, GPU_LEAKY_RELU, constant_params_of(node).value, 0);
    case GGML_OP_SQR: return push_function(result, GPU_SQUARE, 0, 0);
    case GGML_OP_SQRT: return push_function(result, GPU_ROOT, 0, 0);
    case GGML_OP_LOG: return push_function(result, GPU_LOG, 0, 0);
    case GGML_OP_SIN: return push_function(result, GPU_SINE, 0, 0);
    case GGML_OP_COS: return push_function(result, GPU_COSINE, 0, 0);
    default: return false;
    }
}

/* These look at a value's index, which other kernels may count differently, so they only begin a chain. */
static bool push_first_node(struct gpu_result *result, const struct ggml_tensor *node) {
    switch (node->op) {
    case GGML_OP_FILL: return push_function(result, GPU_RAMP, 0, constant_params_of(node).value);
    case GGML_OP_ARANGE:
        return push_function(result, GPU_RAMP, arange_params_of(node).step, arange_params_of(node).start);
    case GGML_OP_DIAG_MASK_INF:
    case GGML_OP_DIAG_MASK_ZERO:
    case GGML_OP_TRI: return push_band(result, band_params_of(node));
    default: return push_node(result, node, node->op == GGML_OP_GLU && glu_params_of(node).swapped);
    }
}

/* The allocator reuses memory as if nodes ran one by one, so the chain's result may lie on something that it reads. */
static bool may_write(const struct gpu_chain *chain, enum gpu_fusion fusion) {
    for (size_t n = 0; n < chain->n_nodes; n++) {
        for (int k = 0; k < GGML_MAX_SRC; k++) {
            const struct ggml_tensor *operand = operand_at(chain, n, k);
            const bool is_read_in_step =
                n > 0 || fusion == GPU_FUSES_ITSELF || (fusion == GPU_FUSES_IN_PLACE && k == 0);
            if (gpu_tensors_overlap(chain->out, operand) && !(is_read_in_step && is_same_memory(chain->out, operand)))
                return false;
        }
    }
    return true;
}

static bool extend(struct gpu_chain *chain, const struct ggml_cgraph *graph) {
    const struct ggml_tensor *last = chain->out, *next = chain->nodes[chain->n_nodes];
    if (!next || (next->src[0] != last && next->src[1] != last) || !cgraph_is_private(graph, last) ||
        last->type != GGML_TYPE_F32 || next->type != GGML_TYPE_F32 || !ggml_are_same_shape(last, next) ||
        !push_node(&chain->result, next, next->src[1] == last))
        return false;
    chain->out = next;
    chain->n_nodes++;
    chain->result.to = gpu_view_of(next);
    return true;
}

struct gpu_chain gpu_chain_at(const struct ggml_cgraph *graph, struct ggml_tensor *const *nodes,
                              enum gpu_fusion fusion) {
    struct gpu_chain chain = {nodes[0], nodes[0], nodes, 1, {.to = gpu_view_of(nodes[0])}};
    if (fusion == GPU_FUSES_NOTHING) return chain;
    if (fusion == GPU_FUSES_ITSELF) push_first_node(&chain.result, chain.node);
    if (chain.node->op == GGML_OP_MEAN)
        push_function(&chain.result, GPU_AFFINE, 1 / (float)chain.node->src[0]->ne[0], 0);
    for (struct gpu_chain longer = chain; extend(&longer, graph);) {
        if (may_write(&longer, fusion)) chain = longer;
    }
    return chain;
}
