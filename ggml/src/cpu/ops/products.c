/* mul_mat and mul_mat_id. Input rows are sorted into batches that share a weight matrix, and rounded for its kernels.
 * A task then multiplies one tile of weights by one batch. No output is written before all inputs are read. */
#include "cpu/ops/each_row.h"
#include "cpu/tile_product.h"

enum { BATCH_TOKENS = 512 }; /* a tile's sums for so many stay in the second-level cache */

struct batch {
    size_t matrix;
    size_t first_token, n_tokens;
};

struct token {
    const float *input;
    uint32_t out_row;
    uint32_t batch;
};

struct weights {
    const struct ggml_tensor *tensor;
    const struct weight_kernels *kernels;
    struct tile_layout layout;
    bool is_packed;
    size_t n_tiles;
    char *inputs;
    size_t token_size;  /* of the inputs */
    bool shares_inputs; /* with the product before it */
};

struct job {
    const struct step *step;
    struct weights weights[MAX_PRODUCTS];
    size_t row_length;
    size_t tasks_per_batch;
    struct token *tokens;
    size_t n_tokens, tokens_per_task;
    struct batch *batches;
    size_t n_batches;
    size_t *expert_starts;
};

struct thread_memory {
    struct slab_memory slab;
    float sums[2][BATCH_TOKENS * TILE_ROWS];
};

static void add_batches(struct job *job, size_t matrix, size_t first, size_t count) {
    const size_t n_parts = GGML_CEIL_DIV(count, BATCH_TOKENS);
    for (size_t part = 0; part < n_parts; part++) {
        const size_t begin = first + count * part / n_parts, end = first + count * (part + 1) / n_parts;
        for (size_t token = begin; token < end; token++) job->tokens[token].batch = job->n_batches;
        job->batches[job->n_batches++] = (struct batch){matrix, begin, end - begin};
    }
}

static void batch_by_position(struct job *job) {
    const struct ggml_tensor *weights = job->step->node->src[0], *x = job->step->node->src[1];
    const size_t shared_2 = x->ne[2] / weights->ne[2], shared_3 = x->ne[3] / weights->ne[3];
    const size_t count = x->ne[1] * shared_2;
    for (size_t row = 0; row < job->n_tokens; row++) {
        job->tokens[row] = (struct token){.input = row_at(x, row_index_of(x, row)), .out_row = row};
    }
    for (size_t first = 0; first < job->n_tokens; first += count) {
        const struct row_index at = row_index_of(x, first);
        add_batches(job, at.i3 / shared_3 * weights->ne[2] + at.i2 / shared_2, first, count);
    }
}

/* A counting sort. */
static void batch_by_expert(struct job *job) {
    const struct ggml_tensor *x = job->step->node->src[1], *ids = job->step->node->src[2];
    const size_t n_experts = job->step->node->src[0]->ne[2], n_used = ids->ne[0];
    size_t *starts = memset(job->expert_starts, 0, (n_experts + 1) * sizeof *starts);
    for (size_t i = 0; i < (size_t)ids->ne[1]; i++) {
        const int32_t *experts = row_at(ids, (struct row_index){i, 0, 0});
        for (size_t use = 0; use < n_used; use++) starts[experts[use] + 1]++;
    }
    for (size_t expert = 0; expert < n_experts; expert++) {
        add_batches(job, expert, starts[expert], starts[expert + 1]);
        starts[expert + 1] += starts[expert];
    }
    for (size_t i = 0; i < (size_t)ids->ne[1]; i++) {
        const int32_t *experts = row_at(ids, (struct row_index){i, 0, 0});
        for (size_t use = 0; use < n_used; use++) {
            struct token *token = &job->tokens[starts[experts[use]]++];
            token->input = row_at(x, (struct row_index){use % x->ne[1], i, 0});
            token->out_row = i * n_used + use;
        }
    }
}

static void prepare_inputs(void *context, size_t task, void *memory) {
    GGML_UNUSED(memory);
    const struct job *job = context;
    const size_t first = task * job->tokens_per_task;
    for (size_t token = first; token < GGML_MIN(first + job->tokens_per_task, job->n_tokens); token++) {
        const struct batch *batch = &job->batches[job->tokens[token].batch];
        for (const struct weights *w = job->weights; w < job->weights + job->step->n_products; w++) {
            if (w->shares_inputs) continue;
            tile_inputs_prepare(&w->kernels->input, job->tokens[token].input, job->row_length,
                                w->inputs + batch->first_token * w->token_size, token - batch->first_token,
                                batch->n_tokens);
        }
    }
}

static const char *tile_address(const struct weights *weights, size_t matrix, size_t tile) {
    const struct ggml_tensor *tensor = weights->tensor;
    if (weights->is_packed)
        return (char *)tensor->data + (matrix * weights->n_tiles + tile) * weights->layout.tile_size;
    return row_at(tensor, (struct row_index){tile * TILE_ROWS, matrix % tensor->ne[2], matrix / tensor->ne[2]});
}

static size_t rows_in_tile(const struct weights *weights, size_t tile) {
    return GGML_MIN(TILE_ROWS, weights->tensor->ne[1] - tile * TILE_ROWS);
}

static float *tile_columns(const struct ggml_tensor *tensor, size_t row, size_t tile) {
    return (float *)tensor->data + row * tensor->ne[0] + tile * TILE_ROWS;
}

/* An expert's tokens are scattered, and of a gate nothing is written. */
static struct tile_results results_of(const struct job *job, const struct weights *weights, const struct batch *batch,
                                      size_t tile) {
    const struct step *step = job->step;
    if (step->node->op != GGML_OP_MUL_MAT || (step->glu && weights == job->weights)) return (struct tile_results){0};
    const struct ggml_tensor *out = step->glu ? step->out : step->products[weights - job->weights].out;
    return (struct tile_results){tile_columns(out, batch->first_token, tile), out->ne[0]};
}

static void multiply(const struct job *job, const struct weights *weights, const struct batch *batch, size_t tile,
                     const char *next_weights, struct slab_memory *memory, float *sums) {
    const struct tile_product product = {
        .kernels = weights->kernels,
        .layout = &weights->layout,
        .widener = weights->tensor->type == GGML_TYPE_F16 ? job->step->kernels : NULL,
        .weights = tile_address(weights, batch->matrix, tile),
        .stored_rows = weights->is_packed ? 0 : rows_in_tile(weights, tile),
        .row_stride = weights->tensor->nb[1],
        .next_weights = next_weights,
        .is_in_stream = true,
        .row_length = job->row_length,
        .inputs = weights->inputs + batch->first_token * weights->token_size,
        .n_tokens = batch->n_tokens,
        .sums = sums,
        .sum_stride = TILE_ROWS,
        .results = results_of(job, weights, batch, tile),
    };
    tile_multiply(&product, memory);
}

/* The first weights of the task after the one with this tile, as far as they belong to the same tensor. */
static const char *following_tile(const struct job *job, const struct weights *weights, const struct batch *batch,
                                  size_t tile) {
    if (tile + 1 < weights->n_tiles) return tile_address(weights, batch->matrix, tile + 1);
    if (batch + 1 < job->batches + job->n_batches) return tile_address(weights, batch[1].matrix, 0);
    return tile_address(weights, batch->matrix, tile);
}

static void multiply_and_add(void *context, size_t task, void *thread_memory) {
    const struct job *job = context;
    struct thread_memory *memory = thread_memory;
    const struct batch *batch = &job->batches[task / job->tasks_per_batch];
    const struct weights *weights = job->weights;
    size_t tile = task % job->tasks_per_batch;
    for (; tile >= weights->n_tiles; weights++) tile -= weights->n_tiles;
    multiply(job, weights, batch, tile, following_tile(job, weights, batch, tile), &memory->slab, memory->sums[0]);

    const struct product *product = &job->step->products[weights - job->weights];
    const size_t n = rows_in_tile(weights, tile);
    const bool adds_one_row = product->addend && ggml_nrows(product->addend) == 1;
    for (size_t i = 0; i < batch->n_tokens; i++) {
        const size_t row = job->tokens[batch->first_token + i].out_row;
        float *out = tile_columns(product->out, row, tile), *sums = memory->sums[0] + i * TILE_ROWS;
        if (product->addend) {
            job->step->kernels->add(out, sums, tile_columns(product->addend, adds_one_row ? 0 : row, tile), n);
        } else {
            memcpy(out, sums, n * sizeof *sums);
        }
    }
}

static void multiply_and_gate(void *context, size_t task, void *thread_memory) {
    const struct job *job = context;
    struct thread_memory *memory = thread_memory;
    const struct batch *batch = &job->batches[task / job->tasks_per_batch];
    const struct weights *gate = &job->weights[0], *value = &job->weights[1];
    const size_t tile = task % job->tasks_per_batch;
    multiply(job, gate, batch, tile, tile_address(value, batch->matrix, tile), &memory->slab, memory->sums[0]);
    multiply(job, value, batch, tile, following_tile(job, gate, batch, tile), &memory->slab, memory->sums[1]);

    zip_kernel *gated = job->step->kernels->gated[glu_params_of(job->step->glu).function];
    for (size_t i = 0; i < batch->n_tokens; i++) {
        gated(tile_columns(job->step->out, job->tokens[batch->first_token + i].out_row, tile),
              memory->sums[0] + i * TILE_ROWS, memory->sums[1] + i * TILE_ROWS, rows_in_tile(gate, tile));
    }
}

static void describe_weights(struct job *job) {
    const struct step *step = job->step;
    for (int i = 0; i < step->n_products; i++) {
        const struct ggml_tensor *tensor = step->products[i].node->src[0];
        const struct weight_kernels *kernels = &step->kernels->weights[tensor->type];
        job->weights[i] = (struct weights){
            .tensor = tensor,
            .kernels = kernels,
            .layout = tile_layout_of(step->kernels, tensor->type, tensor->ne[0]),
            .is_packed = tensor_is_packed(tensor),
            .n_tiles = GGML_CEIL_DIV(tensor->ne[1], TILE_ROWS),
            .token_size = tile_inputs_size(&kernels->input, job->row_length, 1),
            .shares_inputs = i > 0 && kernels == job->weights[i - 1].kernels,
        };
        if (i == 0 || !step->glu) job->tasks_per_batch += job->weights[i].n_tiles;
    }
}

static size_t lay_out(struct job *job, void *memory) {
    struct carver carver = {memory, 0};
    job->tokens = carve(&carver, job->n_tokens, sizeof *job->tokens);
    job->batches = carve(&carver, job->n_tokens, sizeof *job->batches);
    job->expert_starts = carve(&carver, job->step->node->src[0]->ne[2] + 1, sizeof *job->expert_starts);
    for (struct weights *w = job->weights; w < job->weights + job->step->n_products; w++) {
        w->inputs = w->shares_inputs ? w[-1].inputs : carve(&carver, job->n_tokens, w->token_size);
    }
    return carver.size;
}

bool run_products(const struct step *step, struct ggml_threadpool *pool) {
    const struct ggml_tensor *node = step->node;
    const bool has_experts = node->op == GGML_OP_MUL_MAT_ID;
    if (has_experts && !check_indices(node, node->src[2], node->src[0]->ne[2], "expert")) return false;

    struct job job = {.step = step, .row_length = node->src[0]->ne[0], .n_tokens = ggml_nrows(node)};
    job.tokens_per_task = GGML_CEIL_DIV(TASK_VALUES, GGML_MAX(job.row_length, 1));
    describe_weights(&job);
    void *shared = pool_shared_memory(pool, lay_out(&job, NULL));
    if (!shared || !pool_reserve_thread_memory(pool, sizeof(struct thread_memory))) return false;
    lay_out(&job, shared);

    (has_experts ? batch_by_expert : batch_by_position)(&job);
    pool_run(pool, GGML_CEIL_DIV(job.n_tokens, job.tokens_per_task), prepare_inputs, &job);
    pool_run(pool, job.n_batches * job.tasks_per_batch, step->glu ? multiply_and_gate : multiply_and_add, &job);
    return true;
}
