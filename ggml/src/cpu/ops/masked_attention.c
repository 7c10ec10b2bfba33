/* Softmax and attention under a mask. A task takes some queries of a head through both products. */
#include <math.h>

#include "cpu/math.h"
#include "cpu/ops/each_row.h"
#include "cpu/tile_product.h"

enum { MOST_QUERIES = 96, MOST_SCORES = 1 << 20 }; /* for one task */
enum { FEW_QUERIES = 48 };                         /* for more, slab_multiply would prefetch whole rows of scores */

/* Replaces the products of the query `at` by their exponentials, and returns the factor that makes those weights. */
static float weigh(const struct step *step, struct row_index at, float *scores, size_t n, float *spare) {
    const int mask_place = step->node->op == GGML_OP_SOFT_MAX ? 1 : 3;
    const struct ggml_tensor *mask = step->node->src[mask_place], *sinks = step->node->src[mask_place + 1];
    const struct score_params params = score_params_of(step->node);
    float scale = params.scale, peak;
    if (params.soft_cap != 0) {
        step->kernels->affine(scores, scores, n, scale / params.soft_cap, 0);
        step->kernels->unary[GGML_UNARY_OP_TANH](scores, scores, n);
        scale = params.soft_cap;
    }
    if (mask) {
        const float slope =
            params.max_bias > 0 ? math_alibi_slope(at.i2, step->node->src[0]->ne[2], params.max_bias) : 1;
        step->kernels->blend(scores, row_floats(step, mask->type, repeated_row_at(mask, at), n, spare), n, scale,
                             slope);
        scale = 1;
    }
    float sum = step->kernels->exponentiate(scores, n, scale, &peak);
    if (sinks) sum += (float)math_exp2((((const float *)sinks->data)[at.i2] - peak) * M_LOG2E);
    return sum == 0 ? 0 : 1 / sum;
}

static void soft_max_row(const struct step *step, struct row_index at, void *memory) {
    const size_t n = step->out->ne[0];
    float *out = memmove(row_at(step->out, at), row_at(step->node->src[0], at), n * sizeof(float));
    step->kernels->affine(out, out, n, weigh(step, at, out, n, memory), 0);
}

bool run_soft_max(const struct step *step, struct ggml_threadpool *pool) {
    return for_each_row(step, pool, step->out->ne[0] * sizeof(float), soft_max_row);
}

struct attention {
    const struct step *step;
    const struct ggml_tensor *q, *k, *v;
    const struct weight_kernels *key_kernels;
    struct tile_layout key_layout;
    size_t queries_per_task, tasks_per_head;
    size_t score_stride, sum_stride; /* with room for whole tiles */
};

struct work {
    struct slab_memory *slab;
    char *queries;
    float *scores, *values, *sums, *spare;
};

static size_t lay_out(const struct attention *job, void *memory, struct work *work) {
    struct carver carver = {memory, 0};
    work->slab = carve(&carver, 1, sizeof *work->slab);
    work->queries = carve(&carver, tile_inputs_size(&job->key_kernels->input, job->q->ne[0], job->queries_per_task), 1);
    work->scores = carve(&carver, job->queries_per_task * job->score_stride, sizeof(float));
    work->values = carve(&carver, SLAB * job->sum_stride, sizeof(float));
    work->sums = carve(&carver, job->queries_per_task * job->sum_stride, sizeof(float));
    work->spare = carve(&carver, job->score_stride, sizeof(float));
    return carver.size;
}

static const char *key_row(const struct ggml_tensor *tensor, const struct ggml_tensor *q, struct row_index query,
                           size_t key) {
    return row_at(
        tensor, (struct row_index){key, query.i2 / (q->ne[2] / tensor->ne[2]), query.i3 / (q->ne[3] / tensor->ne[3])});
}

static void score_keys(const struct attention *job, struct row_index at, size_t n_queries, const struct work *work) {
    const size_t head_size = job->q->ne[0], n_keys = job->k->ne[1];
    for (size_t i = 0; i < n_queries; i++)
        tile_inputs_prepare(&job->key_kernels->input, row_at(job->q, (struct row_index){at.i1 + i, at.i2, at.i3}),
                            head_size, work->queries, i, n_queries);
    for (size_t key = 0; key < n_keys; key += TILE_ROWS) {
        const struct tile_product product = {
            .kernels = job->key_kernels,
            .layout = &job->key_layout,
            .weights = key_row(job->k, job->q, at, key),
            .stored_rows = GGML_MIN(TILE_ROWS, n_keys - key),
            .row_stride = job->k->nb[1],
            .next_weights = key_row(job->k, job->q, at, GGML_MIN(key + TILE_ROWS, n_keys - 1)),
            .row_length = head_size,
            .inputs = work->queries,
            .n_tokens = n_queries,
            .sums = work->scores + key,
            .sum_stride = job->score_stride,
        };
        tile_multiply(&product, work->slab);
    }
}

/* The places of a value's row are the lanes, so rows of floats that fill whole tiles are read where they lie. */
static void mix_values(const struct attention *job, struct row_index at, size_t n_queries, const struct work *work) {
    const struct ggml_tensor *v = job->v;
    const size_t width = v->ne[0], n_keys = v->ne[1];
    const bool in_place =
        v->type == GGML_TYPE_F32 && width == job->sum_stride && (n_queries == 1 || v->nb[1] == width * sizeof(float));
    memset(work->sums, 0, n_queries * job->sum_stride * sizeof(float));
    for (size_t key = 0; key < n_keys; key += SLAB) {
        const size_t count = GGML_MIN(SLAB, n_keys - key);
        const char *rows = key_row(v, job->q, at, key);
        for (size_t i = 0; !in_place && i < count; i++) {
            float *row = work->values + i * job->sum_stride;
            memmove(row, row_floats(job->step, v->type, rows + i * v->nb[1], width, row), width * sizeof *row);
            memset(row + width, 0, (job->sum_stride - width) * sizeof *row);
        }
        for (size_t column = 0; column < width; column += TILE_ROWS) {
            struct slab_product product = {
                .weights = (in_place ? (const float *)rows : work->values) + column,
                .weight_stride = in_place ? v->nb[1] : job->sum_stride * sizeof(float),
                .input_stride = job->score_stride * sizeof(float),
                .sum_stride = job->sum_stride,
                .count = (int)count,
                .ahead = rows,
            };
            for (size_t i = 0; i < n_queries; i += FEW_QUERIES) {
                product.inputs = work->scores + i * job->score_stride + key;
                product.sums = work->sums + i * job->sum_stride + column;
                slab_multiply(job->step->kernels->weights[GGML_TYPE_F32].direct, product,
                              GGML_MIN(FEW_QUERIES, n_queries - i));
            }
        }
    }
}

static void attend(void *context, size_t task, void *memory) {
    const struct attention *job = context;
    const size_t head = task / job->tasks_per_head;
    const struct row_index at = {task % job->tasks_per_head * job->queries_per_task, head % job->q->ne[2],
                                 head / job->q->ne[2]};
    const size_t n_queries = GGML_MIN(job->queries_per_task, job->q->ne[1] - at.i1);
    struct work work;
    float factors[MOST_QUERIES];
    lay_out(job, memory, &work);
    score_keys(job, at, n_queries, &work);
    for (size_t i = 0; i < n_queries; i++)
        factors[i] = weigh(job->step, (struct row_index){at.i1 + i, at.i2, at.i3}, work.scores + i * job->score_stride,
                           job->k->ne[1], work.spare);
    mix_values(job, at, n_queries, &work);
    for (size_t i = 0; i < n_queries; i++)
        job->step->kernels->affine(row_at(job->step->out, (struct row_index){at.i2, at.i1 + i, at.i3}),
                                   work.sums + i * job->sum_stride, job->v->ne[0], factors[i], 0);
}

bool run_flash_attn(const struct step *step, struct ggml_threadpool *pool) {
    const struct ggml_tensor *q = step->node->src[0], *k = step->node->src[1], *v = step->node->src[2];
    struct attention job = {.step = step,
                            .q = q,
                            .k = k,
                            .v = v,
                            .key_kernels = &step->kernels->weights[k->type],
                            .key_layout = tile_layout_of(step->kernels, k->type, k->ne[0]),
                            .score_stride = GGML_PAD(k->ne[1], TILE_ROWS) +
                                            CACHE_LINE / sizeof(float), /* keeps rows off one set of the cache */
                            .sum_stride = GGML_PAD(v->ne[0], TILE_ROWS)};
    job.queries_per_task =
        GGML_MIN(GGML_MIN((size_t)q->ne[1], MOST_QUERIES), GGML_CEIL_DIV(MOST_SCORES, job.score_stride));
    job.tasks_per_head = GGML_CEIL_DIV(q->ne[1], job.queries_per_task);
    if (!pool_reserve_thread_memory(pool, lay_out(&job, NULL, &(struct work){0}))) return false;
    pool_run(pool, job.tasks_per_head * q->ne[2] * q->ne[3], attend, &job);
    return true;
}
