#include "backend/memory_plan.h"

#include "backend/interface.h"
#include "ops/table.h"

#include <limits.h>
#include <stdlib.h>

/* A backend may fuse a product with the next few ops, and then writes their results while it still reads its input. */
enum { PRODUCT_INPUT_LINGERS = 3 };

enum { FOREVER = INT_MAX, NO_BLOCK = -1 };

/* Memory that is needed from step `first` to step `last`. A step is a node that computes; leaves come before them all.
 * Tensors that overwrite each other in place share one block. */
struct block {
    size_t size;
    size_t offset;
    int first;
    int last;
};

struct planner {
    const struct ggml_cgraph *graph;
    const struct arenas *arenas;
    const int *arena_of;
    int arena;      /* the one being planned */
    int *last_step; /* by id: when the tensor, or a view of it, is last needed */
    int *block_of;  /* by id */
    struct block *blocks;
    int n_blocks;
};

static void keep_until(struct planner *planner, struct ggml_tensor *tensor, int step) {
    const int id = cgraph_id(planner->graph, tensor_owner(tensor));
    if (id >= 0) planner->last_step[id] = GGML_MAX(planner->last_step[id], step);
}

static bool is_product(enum ggml_op op) {
    return op == GGML_OP_MUL_MAT || op == GGML_OP_MUL_MAT_ID || op == GGML_OP_CONV_2D || op == GGML_OP_CONV_2D_DW;
}

static void find_last_steps(struct planner *planner) {
    const struct ggml_cgraph *graph = planner->graph;
    for (int i = 0, step = 0; i < graph->n_nodes; i++) {
        struct ggml_tensor *node = graph->nodes[i];
        if (op_is_layout_only(node->op)) continue;
        keep_until(planner, node, ++step);
        for (int k = 0; k < GGML_MAX_SRC; k++) {
            const bool lingers = k > 0 && is_product(node->op);
            if (node->src[k]) keep_until(planner, node->src[k], step + (lingers ? PRODUCT_INPUT_LINGERS : 0));
        }
    }
    for (int id = 0; id < graph->n_entries; id++) {
        struct ggml_tensor *tensor = graph->entries[id].tensor;
        const bool is_plain_leaf = tensor->op == GGML_OP_NONE && !tensor->view_src;
        const bool is_flagged = tensor->flags & (GGML_TENSOR_FLAG_INPUT | GGML_TENSOR_FLAG_OUTPUT);
        if (is_plain_leaf || is_flagged || graph->entries[id].n_uses == 0) keep_until(planner, tensor, FOREVER);
    }
}

/* Whether each value of the node would lie exactly on the same value of the operand. */
static bool lines_up(const struct ggml_tensor *node, const struct ggml_tensor *operand) {
    return operand->view_offs == 0 && operand->type == node->type && ggml_are_same_shape(operand, node) &&
           ggml_is_contiguous(operand);
}

static bool may_overwrite(const struct ggml_tensor *node, struct ggml_tensor *operand) {
    for (int k = 0; k < GGML_MAX_SRC; k++) {
        if (node->src[k] && tensor_owner(node->src[k]) == tensor_owner(operand) && !lines_up(node, node->src[k]))
            return false;
    }
    return true;
}

/* The block of an operand that nothing needs after this step, if the node can be computed over it. */
static int block_to_overwrite(const struct planner *planner, const struct ggml_tensor *node, size_t size, int step) {
    for (int k = 0; k < op_info_of(node->op)->n_reusable; k++) {
        if (!node->src[k] || !may_overwrite(node, node->src[k])) continue;
        const int id = cgraph_id(planner->graph, tensor_owner(node->src[k]));
        const int block = id < 0 ? NO_BLOCK : planner->block_of[id];
        if (block != NO_BLOCK && planner->blocks[block].last == step && planner->blocks[block].size == size)
            return block;
    }
    return NO_BLOCK;
}

static void assign_block(struct planner *planner, const struct ggml_tensor *tensor, int step) {
    const int id = cgraph_id(planner->graph, tensor);
    if (!arenas_may_place(planner->arenas, tensor) || (planner->arena_of ? planner->arena_of[id] : 0) != planner->arena)
        return;
    ggml_backend_buffer_type_t type = planner->arenas->items[planner->arena].type;
    const size_t size = GGML_PAD(ggml_backend_buft_get_alloc_size(type, tensor), type->alignment);
    int block = block_to_overwrite(planner, tensor, size, step);
    if (block == NO_BLOCK) {
        block = planner->n_blocks++;
        planner->blocks[block] = (struct block){.size = size, .first = step};
    }
    planner->block_of[id] = block;
    planner->blocks[block].last = planner->last_step[id];
}

static void assign_blocks(struct planner *planner) {
    const struct ggml_cgraph *graph = planner->graph;
    planner->n_blocks = 0;
    for (int id = 0; id < graph->n_entries; id++) planner->block_of[id] = NO_BLOCK;
    for (int id = 0; id < graph->n_entries; id++) {
        if (graph->entries[id].tensor->op == GGML_OP_NONE) assign_block(planner, graph->entries[id].tensor, 0);
    }
    for (int i = 0, step = 0; i < graph->n_nodes; i++) {
        if (!op_is_layout_only(graph->nodes[i]->op)) assign_block(planner, graph->nodes[i], ++step);
    }
}

static int compare_largest_first(const void *left, const void *right) {
    const struct block *a = *(struct block *const *)left, *b = *(struct block *const *)right;
    if (a->size != b->size) return a->size > b->size ? -1 : 1;
    return (a > b) - (a < b);
}

/* The lowest offset that is free for all of the block's steps. `placed` is sorted by offset. */
static size_t lowest_free_offset(const struct block *block, struct block *const *placed, int n_placed) {
    size_t offset = 0;
    for (int i = 0; i < n_placed && placed[i]->offset < offset + block->size; i++) {
        const bool coexists = placed[i]->first <= block->last && block->first <= placed[i]->last;
        if (coexists) offset = GGML_MAX(offset, placed[i]->offset + placed[i]->size);
    }
    return offset;
}

/* Large blocks go first, and small ones fill the gaps between them. The front of `order` becomes the placed blocks. */
static bool place_blocks(struct planner *planner, struct block **order, size_t *total) {
    for (int i = 0; i < planner->n_blocks; i++) order[i] = &planner->blocks[i];
    qsort(order, planner->n_blocks, sizeof(struct block *), compare_largest_first);
    for (int n_placed = 0; n_placed < planner->n_blocks; n_placed++) {
        struct block *block = order[n_placed];
        block->offset = lowest_free_offset(block, order, n_placed);
        *total = GGML_MAX(*total, block->offset + block->size);
        if (*total > PTRDIFF_MAX) return ggml_set_error(GGML_ERROR_NO_MEMORY, "the graph is too large to address");

        int at = n_placed;
        for (; at > 0 && order[at - 1]->offset > block->offset; at--) order[at] = order[at - 1];
        order[at] = block;
    }
    return true;
}

static bool plan_arena(struct planner *planner, struct block **order, struct memory_plan *plan) {
    assign_blocks(planner);
    if (!place_blocks(planner, order, &plan->sizes[planner->arena])) return false;
    for (int id = 0; id < plan->n_spots; id++) {
        const int block = planner->block_of[id];
        if (block != NO_BLOCK) plan->spots[id] = (struct spot){planner->arena, planner->blocks[block].offset};
    }
    return true;
}

bool memory_plan_init(struct memory_plan *plan, const struct ggml_cgraph *graph) {
    *plan = (struct memory_plan){.spots = ggml_heap_alloc(graph->n_entries, sizeof *plan->spots)};
    while (plan->spots && plan->n_spots < graph->n_entries) plan->spots[plan->n_spots++].arena = NO_ARENA;
    return plan->spots;
}

bool memory_plan_make(struct memory_plan *plan, const struct ggml_cgraph *graph, const struct arenas *arenas,
                      const int *arena_of) {
    *plan = (struct memory_plan){0};
    if (!cgraph_check_built(graph) || !memory_plan_init(plan, graph)) return false;
    const int n = graph->n_entries;
    struct planner planner = {
        .graph = graph,
        .arenas = arenas,
        .arena_of = arena_of,
        .last_step = ggml_heap_alloc(n, sizeof(int)),
        .block_of = ggml_heap_alloc(n, sizeof(int)),
        .blocks = ggml_heap_alloc(n, sizeof(struct block)),
    };
    struct block **order = ggml_heap_alloc(n, sizeof(struct block *));

    bool planned = planner.last_step && planner.block_of && planner.blocks && order;
    if (planned) find_last_steps(&planner);
    for (; planned && planner.arena < arenas->count; planner.arena++) planned = plan_arena(&planner, order, plan);
    free(order);
    free(planner.blocks);
    free(planner.block_of);
    free(planner.last_step);
    return planned;
}

void memory_plan_free(struct memory_plan *plan) { free(plan->spots); }

bool memory_plan_fits(const struct memory_plan *plan, const struct arenas *arenas) {
    for (int id = 0; id < plan->n_spots; id++) {
        const int arena = plan->spots[id].arena;
        if (arena != NO_ARENA && !arena_holds(&arenas->items[arena], plan->sizes[arena])) return false;
    }
    return true;
}

bool memory_plan_reserve(const struct memory_plan *plan, struct arenas *arenas) {
    for (int id = 0; id < plan->n_spots; id++) {
        const int arena = plan->spots[id].arena;
        if (arena != NO_ARENA && !arena_grow(&arenas->items[arena], plan->sizes[arena]))
            return ggml_prefix_error("compute buffer");
    }
    return true;
}

bool memory_plan_apply(const struct memory_plan *plan, const struct ggml_cgraph *graph, const struct arenas *arenas) {
    for (int id = 0; id < plan->n_spots; id++) {
        const struct spot spot = plan->spots[id];
        if (spot.arena == NO_ARENA) continue;
        ggml_backend_buffer_t buffer = arenas->items[spot.arena].buffer;
        struct ggml_tensor *tensor = graph->entries[id].tensor;
        tensor->data = NULL;
        if (ggml_backend_tensor_alloc(buffer, tensor, (char *)buffer->base + spot.offset) != GGML_STATUS_SUCCESS)
            return false;
    }
    for (int id = 0; id < plan->n_spots; id++) {
        struct ggml_tensor *tensor = graph->entries[id].tensor;
        const bool follows_owner = tensor->view_src && (!tensor->data || arenas_may_place(arenas, tensor->view_src));
        if (follows_owner && ggml_backend_view_init(tensor) != GGML_STATUS_SUCCESS) return false;
    }
    return true;
}
