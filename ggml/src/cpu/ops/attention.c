/* Paged attention: groups the queries, shares out their blocks of slots, and merges the blocks' results in order. */
#include <math.h>

#include "cpu/math.h"
#include "cpu/ops/attention_block.h"
#include "cpu/ops/each_row.h"

enum {
    GROUP_ROWS = 48,      /* so many rows share a pass over the pages */
    TASKS_PER_THREAD = 4, /* with fewer groups than this, threads share each group's blocks */
    MAX_SHARED_ROWS = 512,
};

struct job {
    struct attention attention;
    const struct ggml_tensor *out;
    const float *sinks;
    size_t n_tokens;
    size_t max_tokens;    /* of a group */
    size_t *group_starts; /* tokens; the same for each head of the pools */
    size_t n_groups;
    size_t n_blocks;        /* of the longest sequence */
    float *shared_partials; /* if threads share blocks: by block, then head of the pools, then row */
};

struct thread_memory {
    struct block_memory block;
    float *partials, *totals, *factors;
};

static size_t lay_out_thread(const struct job *job, void *base, struct thread_memory *memory) {
    const struct attention *attention = &job->attention;
    const struct input_format *format = &attention->kernels->weights[attention->keys->type].input;
    const size_t n_rows = job->max_tokens * attention->group_heads;
    struct carver carver = {base, 0};
    memory->block.slab = carve(&carver, 1, sizeof(struct slab_memory));
    memory->block.inputs = carve(&carver, n_rows, tile_inputs_size(format, attention->keys->ne[0], 1));
    memory->block.scores = carve(&carver, n_rows * SCORE_STRIDE, sizeof(float));
    memory->block.widened = carve(&carver, GGML_PAGE_SLOTS * attention->padded_size, sizeof(float));
    memory->partials = carve(&carver, n_rows * attention->partial_stride, sizeof(float));
    memory->totals = carve(&carver, n_rows * attention->partial_stride, sizeof(float));
    memory->factors = carve(&carver, 2 * n_rows, sizeof(float));
    return carver.size;
}

static struct query_group group_at(const struct job *job, size_t index) {
    const struct attention *attention = &job->attention;
    const size_t *starts = &job->group_starts[index % job->n_groups];
    struct query_group group = {
        .first_token = starts[0], .n_tokens = starts[1] - starts[0], .kv_head = index / job->n_groups};
    group.n_rows = group.n_tokens * attention->group_heads;
    group.pages = row_at(attention->page_table, (struct row_index){attention->queries[starts[0]].sequence, 0, 0});
    for (size_t token = starts[0]; token < starts[1]; token++) {
        group.n_slots = GGML_MAX(group.n_slots, (size_t)attention->queries[token].n_slots);
    }
    return group;
}

static struct row_index head_and_token(const struct job *job, const struct query_group *group, size_t row) {
    const size_t n_heads = job->attention.group_heads;
    return (struct row_index){group->kv_head * n_heads + row % n_heads, group->first_token + row / n_heads, 0};
}

static void prepare_queries(const struct job *job, const struct query_group *group, const struct block_memory *memory) {
    const struct attention *attention = &job->attention;
    for (size_t row = 0; row < group->n_rows; row++) {
        tile_inputs_prepare(&attention->kernels->weights[attention->keys->type].input,
                            row_at(attention->q, head_and_token(job, group, row)), attention->q->ne[0], memory->inputs,
                            row, group->n_rows);
    }
    /* What lies in the padding is multiplied too, and leftovers could be slow subnormals. */
    if (attention->padded_size == (size_t)attention->values->ne[0]) return;
    memset(memory->widened, 0, GGML_PAGE_SLOTS * attention->padded_size * sizeof(float));
}

static void merge(const struct attention *attention, size_t n_rows, float *partials,
                  const struct thread_memory *memory) {
    float *factors = memory->factors;
    for (size_t row = 0; row < n_rows; row++) {
        struct softmax *total = softmax_of(attention, memory->totals, row);
        const float block_peak = softmax_of(attention, partials, row)->peak, peak = GGML_MAX(total->peak, block_peak);
        factors[2 * row] = total->peak - peak;
        factors[2 * row + 1] = block_peak - peak;
        total->peak = peak;
    }
    attention->kernels->unary[GGML_UNARY_OP_EXP](factors, factors, 2 * n_rows);

    for (size_t row = 0; row < n_rows; row++) {
        const struct softmax *block = softmax_of(attention, partials, row);
        if (block->peak == -INFINITY) continue;
        struct softmax *total = softmax_of(attention, memory->totals, row);
        total->sum = total->sum * factors[2 * row] + block->sum * factors[2 * row + 1];
        const size_t offset = row * attention->partial_stride;
        attention->kernels->blend(memory->totals + offset, partials + offset, attention->padded_size, factors[2 * row],
                                  factors[2 * row + 1]);
    }
}

static float *shared_partials_at(const struct job *job, const struct query_group *group, size_t block) {
    const struct attention *attention = &job->attention;
    const size_t token = (block * attention->keys->ne[2] + group->kv_head) * job->n_tokens + group->first_token;
    return job->shared_partials + token * attention->group_heads * attention->partial_stride;
}

static void attend_to_shared_block(void *context, size_t task, void *base) {
    const struct job *job = context;
    const struct query_group group = group_at(job, task / job->n_blocks);
    const size_t block = task % job->n_blocks;
    if (block * BLOCK_SLOTS >= group.n_slots) return;
    struct thread_memory memory;
    lay_out_thread(job, base, &memory);
    prepare_queries(job, &group, &memory.block);
    attend_to_block(&job->attention, &group, block, &memory.block, shared_partials_at(job, &group, block));
}

static void attend_with_group(void *context, size_t task, void *base) {
    const struct job *job = context;
    const struct attention *attention = &job->attention;
    const struct query_group group = group_at(job, task);
    struct thread_memory memory;
    lay_out_thread(job, base, &memory);

    memset(memory.totals, 0, group.n_rows * attention->partial_stride * sizeof(float));
    for (size_t row = 0; row < group.n_rows; row++) {
        *softmax_of(attention, memory.totals, row) =
            job->sinks ? (struct softmax){job->sinks[head_and_token(job, &group, row).i1], 1}
                       : (struct softmax){-INFINITY, 0};
    }
    if (!job->shared_partials) prepare_queries(job, &group, &memory.block);
    for (size_t block = 0; block * BLOCK_SLOTS < group.n_slots; block++) {
        float *partials = job->shared_partials ? shared_partials_at(job, &group, block) : memory.partials;
        if (!job->shared_partials) attend_to_block(attention, &group, block, &memory.block, partials);
        merge(attention, group.n_rows, partials, &memory);
    }
    for (size_t row = 0; row < group.n_rows; row++) {
        const float sum = softmax_of(attention, memory.totals, row)->sum;
        attention->kernels->affine(row_at(job->out, head_and_token(job, &group, row)),
                                   memory.totals + row * attention->partial_stride, job->out->ne[0],
                                   sum == 0 ? 0 : 1 / sum, 0);
    }
}

static bool check_query(const struct job *job, size_t token, size_t *n_checked_pages) {
    const struct ggml_tensor *table = job->attention.page_table;
    const struct ggml_paged_query *query = &job->attention.queries[token];
    if (query->sequence < 0 || query->sequence >= table->ne[1] || query->n_slots < 0 ||
        query->n_slots > table->ne[0] * GGML_PAGE_SLOTS) {
        return ggml_set_error(GGML_ERROR_INVALID,
                              "paged attention: %d slots of sequence %d are out of range of the page table",
                              query->n_slots, query->sequence);
    }
    const int32_t *pages = row_at(table, (struct row_index){query->sequence, 0, 0});
    for (; *n_checked_pages * GGML_PAGE_SLOTS < (size_t)query->n_slots; ++*n_checked_pages) {
        const int32_t page = pages[*n_checked_pages];
        if (page >= 0 && page < job->attention.keys->ne[3] && page < job->attention.values->ne[3]) continue;
        return ggml_set_error(GGML_ERROR_INVALID, "paged attention: page %d of sequence %d is out of range", page,
                              query->sequence);
    }
    return true;
}

static bool group_queries(struct job *job) {
    const struct ggml_paged_query *queries = job->attention.queries;
    size_t n_checked_pages = 0;
    for (size_t token = 0; token < job->n_tokens; token++) {
        const bool is_new_sequence = token == 0 || queries[token].sequence != queries[token - 1].sequence;
        if (is_new_sequence) n_checked_pages = 0;
        if (!check_query(job, token, &n_checked_pages)) return false;
        if (is_new_sequence || token - job->group_starts[job->n_groups - 1] == job->max_tokens) {
            job->group_starts[job->n_groups++] = token;
        }
        job->n_blocks = GGML_MAX(job->n_blocks, GGML_CEIL_DIV((size_t)queries[token].n_slots, BLOCK_SLOTS));
    }
    job->group_starts[job->n_groups] = job->n_tokens;
    return true;
}

static void fill_slopes(float *slopes, size_t n_heads, float max_bias) {
    for (size_t head = 0; head < n_heads; head++) slopes[head] = math_alibi_slope(head, n_heads, max_bias);
}

static const void *data_or_null(const struct ggml_tensor *tensor) { return tensor ? tensor->data : NULL; }

static struct job job_for(const struct step *step) {
    struct ggml_tensor *const *src = step->node->src;
    const struct ggml_tensor *keys = src[ATTN_SRC_KEYS];
    const size_t padded_size = GGML_PAD(src[ATTN_SRC_VALUES]->ne[0], TILE_ROWS);
    const size_t group_heads = src[ATTN_SRC_Q]->ne[1] / keys->ne[2];
    return (struct job){
        .attention = {.kernels = step->kernels,
                      .q = src[ATTN_SRC_Q],
                      .keys = keys,
                      .values = src[ATTN_SRC_VALUES],
                      .page_table = src[ATTN_SRC_PAGE_TABLE],
                      .position_biases = src[ATTN_SRC_POSITION_BIASES],
                      .queries = src[ATTN_SRC_QUERIES]->data,
                      .slot_positions = data_or_null(src[ATTN_SRC_SLOT_POSITIONS]),
                      .params = paged_attn_params_of(step->node),
                      .key_layout = tile_layout_of(step->kernels, keys->type, keys->ne[0]),
                      .group_heads = group_heads,
                      .padded_size = padded_size,
                      .partial_stride = padded_size + CACHE_LINE / sizeof(float)},
        .out = step->out,
        .sinks = data_or_null(src[ATTN_SRC_SINKS]),
        .n_tokens = step->out->ne[2],
        .max_tokens = GGML_MAX(GROUP_ROWS / group_heads, 1),
    };
}

/* The partials are sized for the longest possible sequence, so that a growing one never reallocates them. */
static size_t lay_out_shared(struct job *job, void *base, float **slopes, float **partials) {
    const size_t n_rows = ggml_nrows(job->out);
    const size_t max_blocks =
        n_rows <= MAX_SHARED_ROWS ? GGML_CEIL_DIV(job->attention.page_table->ne[0], BLOCK_PAGES) : 0;
    struct carver carver = {base, 0};
    job->group_starts = carve(&carver, job->n_tokens + 1, sizeof *job->group_starts);
    *slopes = carve(&carver, job->out->ne[1], sizeof(float));
    *partials = max_blocks ? carve(&carver, max_blocks * n_rows * job->attention.partial_stride, sizeof(float)) : NULL;
    return carver.size;
}

bool run_paged_attn(const struct step *step, struct ggml_threadpool *pool) {
    struct job job = job_for(step);
    struct thread_memory measured;
    float *slopes, *partials;
    void *shared = pool_shared_memory(pool, lay_out_shared(&job, NULL, &slopes, &partials));
    if (!shared || !pool_reserve_thread_memory(pool, lay_out_thread(&job, NULL, &measured))) return false;
    lay_out_shared(&job, shared, &slopes, &partials);
    if (!group_queries(&job)) return false;
    if (job.attention.params.max_bias != 0) {
        fill_slopes(slopes, job.out->ne[1], job.attention.params.max_bias);
        job.attention.slopes = slopes;
    }

    const size_t n_tasks = job.n_groups * job.attention.keys->ne[2], n_threads = pool_n_threads(pool);
    if (partials && job.n_blocks > 1 && n_threads > 1 && n_tasks < TASKS_PER_THREAD * n_threads) {
        job.shared_partials = partials;
        pool_run(pool, n_tasks * job.n_blocks, attend_to_shared_block, &job);
    }
    pool_run(pool, n_tasks, attend_with_group, &job);
    return true;
}
