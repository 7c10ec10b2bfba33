/* Walks a graph chain by chain, and works out which launches must wait. */
#include <stdlib.h>

#include "core/graph.h"
#include "gpu/table.h"

enum { SCRATCH_ALIGNMENT = 256, MAX_SIDE_BY_SIDE = 16 };

/* A product's inputs in a backend's form, at the start of the scratch memory. */
struct prepared {
    const struct ggml_tensor *inputs;
    int form;
};

struct gpu_lowering {
    const struct ggml_cgraph *graph;
    const struct gpu_target *target;
    struct ggml_tensor *const *next_nodes;
    struct gpu_program program;
    size_t capacity;
    bool has_failed;
    struct gpu_launch dropped;

    /* Those whose launches may still be running, and from `first_own` on those that are being lowered. */
    struct gpu_chain chains[2 * MAX_SIDE_BY_SIDE];
    size_t n_chains, first_own;
    bool has_waited, must_wait;

    uint64_t scratch;
    size_t scratch_used, scratch_needed;
    bool scratch_is_busy; /* with a launch that may still be running */
    struct prepared prepared;
};

const struct gpu_chain *gpu_chain_of(const struct gpu_lowering *lowering) {
    return &lowering->chains[lowering->first_own];
}

void *gpu_context_of(const struct gpu_lowering *lowering) { return lowering->target->context; }

void gpu_lower_product(struct gpu_lowering *lowering) { lowering->target->product(lowering); }
void gpu_lower_convolution(struct gpu_lowering *lowering) { lowering->target->convolution(lowering); }
void gpu_lower_attention(struct gpu_lowering *lowering) { lowering->target->attention(lowering); }

struct gpu_launch *gpu_add_launch(struct gpu_lowering *lowering, int kernel, int64_t n_tasks) {
    struct gpu_program *program = &lowering->program;
    if (n_tasks > INT32_MAX) {
        lowering->has_failed = true;
        ggml_set_error(GGML_ERROR_LIMIT, "'%s' is too large for a GPU", gpu_chain_of(lowering)->node->name);
    }
    if (n_tasks == 0 || lowering->has_failed) return &lowering->dropped;
    lowering->has_failed = !GGML_RESERVE(program->launches, lowering->capacity, program->n_launches + 1);
    if (lowering->has_failed) return &lowering->dropped;

    struct gpu_launch *launch = memset(&program->launches[program->n_launches++], 0, sizeof *launch);
    launch->kernel = kernel;
    launch->n_tasks = n_tasks;
    launch->waits = lowering->must_wait;
    lowering->has_waited |= launch->waits;
    lowering->must_wait = true;
    return launch;
}

static uint64_t carve_scratch(struct gpu_lowering *lowering, size_t size) {
    const uint64_t address = lowering->scratch + lowering->scratch_used;
    lowering->scratch_used += GGML_PAD(GGML_MAX(size, 1), SCRATCH_ALIGNMENT);
    lowering->scratch_needed = GGML_MAX(lowering->scratch_needed, lowering->scratch_used);
    return address;
}

uint64_t gpu_scratch(struct gpu_lowering *lowering, size_t size) {
    lowering->must_wait |= lowering->scratch_is_busy;
    if (lowering->scratch_used == 0) lowering->prepared.inputs = NULL;
    return carve_scratch(lowering, size);
}

bool gpu_prepared_inputs(struct gpu_lowering *lowering, int form, size_t size, uint64_t *address) {
    const struct ggml_tensor *inputs = gpu_chain_of(lowering)->node->src[1];
    const bool are_there = lowering->prepared.inputs == inputs && lowering->prepared.form == form;
    *address = are_there ? carve_scratch(lowering, size) : gpu_scratch(lowering, size);
    lowering->prepared = (struct prepared){inputs, form};
    return are_there;
}

static bool conflicts_with_any(const struct gpu_chain *chain, const struct gpu_chain *others, size_t n_others) {
    for (size_t i = 0; i < n_others; i++) {
        if (gpu_chains_conflict(chain, &others[i])) return true;
    }
    return false;
}

static struct gpu_chain next_chain(const struct gpu_lowering *lowering) {
    return gpu_chain_at(lowering->graph, lowering->next_nodes, gpu_op_of(*lowering->next_nodes)->fusion);
}

static void take(struct gpu_lowering *lowering, const struct gpu_chain *chain) {
    lowering->must_wait |= conflicts_with_any(chain, lowering->chains, lowering->first_own);
    lowering->chains[lowering->n_chains++] = *chain;
    lowering->next_nodes += chain->n_nodes;
}

static bool is_followed_by_like_product(const struct gpu_lowering *lowering) {
    const struct ggml_tensor *a = gpu_chain_of(lowering)->node, *b = *lowering->next_nodes;
    return b && a->op == b->op && a->src[1] == b->src[1] && a->src[2] == b->src[2] &&
           a->src[0]->type == b->src[0]->type && a->src[0]->ne[2] == b->src[0]->ne[2] &&
           a->src[0]->ne[3] == b->src[0]->ne[3] && lowering->n_chains < GGML_COUNTOF(lowering->chains);
}

bool gpu_join_product(struct gpu_lowering *lowering, struct gpu_product_args *next) {
    if (!is_followed_by_like_product(lowering)) return false;
    const struct gpu_chain chain = next_chain(lowering);
    if (conflicts_with_any(&chain, gpu_chain_of(lowering), lowering->n_chains - lowering->first_own)) return false;
    take(lowering, &chain);
    *next = gpu_product_args_of(&chain);
    return true;
}

bool gpu_join_gated_product(struct gpu_lowering *lowering, struct gpu_product_args *args) {
    const struct ggml_tensor *gate = gpu_chain_of(lowering)->node;
    if (gpu_chain_of(lowering)->n_nodes > 1 || !is_followed_by_like_product(lowering)) return false;
    const struct gpu_chain chain = next_chain(lowering);
    const struct ggml_tensor *weights = chain.node->src[0];
    if (chain.n_nodes < 2 || chain.result.steps[0].function != GPU_GATED || !cgraph_is_private(lowering->graph, gate) ||
        chain.nodes[1]->src[chain.nodes[1]->src[0] == chain.node] != gate ||
        !ggml_are_same_stride(gate->src[0], weights) || gpu_tensors_overlap(chain.out, gate->src[0]))
        return false;
    take(lowering, &chain);
    *args = gpu_product_args_of(&chain);
    args->gate_weights = gpu_address_of(gate->src[0]);
    args->gate = chain.result.steps[0].gate;
    memmove(args->result.steps, chain.result.steps + 1, --args->result.n_steps * sizeof(struct gpu_step));
    return true;
}

static void lower_next_chain(struct gpu_lowering *lowering) {
    const struct gpu_chain chain = next_chain(lowering);
    const size_t first_launch = lowering->program.n_launches;
    lowering->first_own = lowering->n_chains;
    lowering->must_wait = lowering->n_chains >= MAX_SIDE_BY_SIDE;
    lowering->has_waited = false;
    lowering->scratch_used = 0;
    take(lowering, &chain);
    gpu_op_of(chain.node)->lower(lowering);

    const size_t n_own = lowering->n_chains - lowering->first_own;
    for (const struct gpu_chain *own = gpu_chain_of(lowering); own < lowering->chains + lowering->n_chains; own++) {
        if (gpu_chain_writes(own, lowering->prepared.inputs)) lowering->prepared.inputs = NULL;
    }
    if (lowering->program.n_launches == first_launch) {
        lowering->n_chains = lowering->first_own;
    } else if (lowering->has_waited) {
        memmove(lowering->chains, gpu_chain_of(lowering), n_own * sizeof chain);
        lowering->n_chains = n_own;
        lowering->scratch_is_busy = false;
    }
    lowering->scratch_is_busy |= lowering->scratch_used > 0;
}

/* The nodes that have work to do, ended by NULL. */
static struct ggml_tensor **working_nodes(const struct ggml_cgraph *graph) {
    struct ggml_tensor **nodes = ggml_heap_alloc((size_t)graph->n_nodes + 1, sizeof(struct ggml_tensor *));
    for (int i = 0, count = 0; nodes && i < graph->n_nodes; i++) {
        struct ggml_tensor *node = graph->nodes[i];
        if (op_is_layout_only(node->op) || ggml_is_empty(node)) continue;
        if (!gpu_supports_op(node)) {
            ggml_set_error(GGML_ERROR_UNSUPPORTED, "a GPU has no %s kernel for '%s'", ggml_op_desc(node), node->name);
            free(nodes);
            return NULL;
        }
        nodes[count++] = node;
    }
    return nodes;
}

static bool lower_nodes(struct gpu_lowering *lowering, struct ggml_tensor *const *nodes, uint64_t scratch) {
    *lowering = (struct gpu_lowering){lowering->graph,    lowering->target,  nodes, {lowering->program.launches, 0},
                                      lowering->capacity, .scratch = scratch};
    while (*lowering->next_nodes && !lowering->has_failed) lower_next_chain(lowering);
    return !lowering->has_failed;
}

bool gpu_lower_graph(const struct ggml_cgraph *graph, const struct gpu_target *target, struct gpu_program *program) {
    struct gpu_lowering lowering = {.graph = graph, .target = target};
    struct ggml_tensor **nodes = working_nodes(graph);
    bool is_lowered = nodes && lower_nodes(&lowering, nodes, SCRATCH_ALIGNMENT);
    if (is_lowered && lowering.scratch_needed > 0) {
        const uint64_t scratch = target->scratch(target->context, lowering.scratch_needed);
        is_lowered = scratch && lower_nodes(&lowering, nodes, scratch);
    }
    free(nodes);
    if (!is_lowered) free(lowering.program.launches);
    *program = is_lowered ? lowering.program : (struct gpu_program){0};
    return is_lowered;
}
