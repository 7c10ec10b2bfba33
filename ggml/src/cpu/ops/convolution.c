/* Convolution on the kernels of the float products, with the roles exchanged. 64 output pixels are the rows of a tile,
 * gathered a slab of taps at a time, and each filter is a token, read where it lies. So no patches are stored, nothing
 * is transposed, and the sums come out in the order of the result. */
#include "cpu/ops/each_row.h"
#include "ops/windows.h"

enum { MOST_FILTERS = 516, FILTER_STEP = 12 }; /* for one task; every kernel's count of tokens divides the step */

struct convolution {
    const struct step *step;
    struct window_params params;
    struct planes taps, image, out;
    const float *filters;
    size_t n_taps, filter_size, plane_size, n_pixels;
    size_t filters_per_task, tasks_per_tile;
};

struct thread_memory {
    _Alignas(CACHE_LINE) float slab[SLAB][TILE_ROWS];
    float sums[MOST_FILTERS][TILE_ROWS];
};

/* A tile's pixels, as stretches of the result's rows. `x` and `y` are where the first pixel's first tap falls. */
struct tile {
    size_t first_pixel, n_pixels, n_stretches;
    struct stretch {
        int64_t lane, count, x, y, image;
    } stretches[TILE_ROWS];
};

/* What one tap reads of a channel: runs of pixels, and the lanes that are zero instead. */
struct tap_source {
    size_t n_runs;
    struct run {
        int64_t lane, count, offset;
    } runs[TILE_ROWS];
    uint64_t padding;
};

static uint64_t lanes_below(int64_t end) { return end == TILE_ROWS ? UINT64_MAX : (UINT64_C(1) << end) - 1; }

static void describe_tile(const struct convolution *job, size_t index, struct tile *tile) {
    tile->first_pixel = index * TILE_ROWS;
    tile->n_pixels = GGML_MIN(TILE_ROWS, job->n_pixels - tile->first_pixel);
    tile->n_stretches = 0;
    const int64_t width = job->out.ne[0], height = job->out.ne[1], n = (int64_t)tile->n_pixels;
    int64_t x = (int64_t)tile->first_pixel % width, row = (int64_t)tile->first_pixel / width;
    for (int64_t lane = 0; lane < n; lane += width - x, x = 0, row++) {
        tile->stretches[tile->n_stretches++] =
            (struct stretch){lane, GGML_MIN(width - x, n - lane), x * job->params.stride[0] - job->params.padding[0],
                             row % height * job->params.stride[1] - job->params.padding[1], row / height};
    }
}

static void locate_tap(const struct convolution *job, const struct tile *tile, int64_t tap, struct tap_source *source) {
    const int64_t dx = tap % job->taps.ne[0] * job->params.dilation[0],
                  dy = tap / job->taps.ne[0] * job->params.dilation[1];
    const int64_t stride = job->params.stride[0], step = stride * (int64_t)job->image.nb[0];
    source->n_runs = 0;
    source->padding = lanes_below((int64_t)tile->n_pixels);
    for (const struct stretch *s = tile->stretches; s < tile->stretches + tile->n_stretches; s++) {
        const int64_t x = s->x + dx, y = s->y + dy;
        int64_t first = 0, end = s->count;
        while (first < end && x + first * stride < 0) first++;
        while (first < end && x + (end - 1) * stride >= job->image.ne[0]) end--;
        if (first == end || y < 0 || y >= job->image.ne[1]) continue;
        const struct run run = {
            s->lane + first, end - first,
            (int64_t)((x + first * stride) * job->image.nb[0] + y * job->image.nb[1] + s->image * job->image.nb[3])};
        source->padding &= ~(lanes_below(run.count) << run.lane);
        /* Runs that line up are copied as one, with the padding between them, which is then cleared. */
        struct run *last = source->n_runs ? &source->runs[source->n_runs - 1] : NULL;
        if (last && run.offset - last->offset == (run.lane - last->lane) * step) {
            last->count = run.lane + run.count - last->lane;
        } else {
            source->runs[source->n_runs++] = run;
        }
    }
}

static void copy_tap(const struct tap_source *source, const char *channel, size_t step, float *lanes) {
    for (const struct run *run = source->runs; run < source->runs + source->n_runs; run++) {
        const char *pixels = channel + run->offset;
        float *out = lanes + run->lane;
        if (step == sizeof(float)) {
            memcpy(out, pixels, run->count * sizeof(float));
        } else {
            for (int64_t i = 0, count = run->count; i < count; i++) out[i] = *(const float *)(pixels + i * step);
        }
    }
    for (uint64_t rest = source->padding; rest; rest &= rest - 1) lanes[__builtin_ctzll(rest)] = 0;
}

/* Values [first, first + count) of the tile's patches, which go tap by tap and then channel by channel. */
static void gather(const struct convolution *job, const struct tile *tile, size_t first, size_t count,
                   float (*slab)[TILE_ROWS]) {
    struct tap_source source;
    for (size_t start = 0; start < GGML_MIN(job->n_taps, count); start++) {
        locate_tap(job, tile, (int64_t)((first + start) % job->n_taps), &source);
        const char *channel = job->image.data + (first + start) / job->n_taps * job->image.nb[2];
        for (size_t i = start; i < count; i += job->n_taps, channel += job->image.nb[2])
            copy_tap(&source, channel, job->params.stride[0] * job->image.nb[0], slab[i]);
    }
}

static void multiply(const struct convolution *job, const float *slab, size_t count, const float *filters,
                     size_t n_filters, float *sums) {
    struct slab_product product = {.weights = slab,
                                   .weight_stride = TILE_ROWS * sizeof(float),
                                   .input_stride = job->filter_size * sizeof(float),
                                   .sum_stride = TILE_ROWS,
                                   .count = (int)count,
                                   .ahead = (const char *)slab};
    for (const struct multiplier *kernel = job->step->kernels->weights[GGML_TYPE_F32].direct; n_filters > 0; kernel++) {
        for (const size_t n = kernel->n_tokens; kernel->multiply && n_filters >= n; n_filters -= n) {
            for (size_t next = n; next < GGML_MIN(2 * n, n_filters); next++) {
                for (size_t i = 0; i < count; i += CACHE_LINE / sizeof(float))
                    prefetch(filters + next * job->filter_size + i);
            }
            product.inputs = filters;
            product.sums = sums;
            kernel->multiply(&product);
            filters += n * job->filter_size;
            sums += n * TILE_ROWS;
        }
    }
}

/* Applies what is fused with the convolution, and writes the result. */
static void finish(const struct convolution *job, const struct tile *tile, size_t first_filter, size_t n_filters,
                   float (*sums)[TILE_ROWS]) {
    const struct step *step = job->step;
    map_kernel *activation = step->activation ? step->kernels->unary[unary_params_of(step->activation).function] : NULL;
    for (size_t lane = 0, n; lane < tile->n_pixels; lane += n) {
        const size_t image = (tile->first_pixel + lane) / job->plane_size,
                     pixel = (tile->first_pixel + lane) % job->plane_size;
        n = GGML_MIN(tile->n_pixels - lane, job->plane_size - pixel);
        for (size_t i = 0, filter = first_filter; i < n_filters; i++, filter++) {
            const size_t at = (image * job->taps.ne[3] + filter) * job->plane_size + pixel;
            float *values = sums[i] + lane, *out = (float *)job->out.data + at;
            if (step->channel_bias)
                step->kernels->affine(values, values, n, 1, ((const float *)step->channel_bias->data)[filter]);
            if (step->residual) step->kernels->add(values, values, (const float *)step->residual->data + at, n);
            if (activation) activation(out, values, n);
            if (!activation) memcpy(out, values, n * sizeof *out);
        }
    }
}

static void convolve_tile(void *context, size_t task, void *thread_memory) {
    const struct convolution *job = context;
    struct thread_memory *memory = thread_memory;
    struct tile tile;
    describe_tile(job, task / job->tasks_per_tile, &tile);
    const size_t first = task % job->tasks_per_tile * job->filters_per_task,
                 n_filters = GGML_MIN(job->filters_per_task, job->taps.ne[3] - first);
    const bool is_depthwise = job->step->node->op == GGML_OP_CONV_2D_DW;
    const size_t end = job->filter_size * (is_depthwise ? first + n_filters : 1);
    memset(memory->sums, 0, n_filters * sizeof *memory->sums);
    if (tile.n_pixels < TILE_ROWS) memset(memory->slab, 0, sizeof memory->slab);

    for (size_t start = is_depthwise ? first * job->filter_size : 0; start < end; start += SLAB) {
        const size_t count = GGML_MIN(SLAB, end - start);
        gather(job, &tile, start, count, memory->slab);
        if (!is_depthwise)
            multiply(job, memory->slab[0], count, job->filters + first * job->filter_size + start, n_filters,
                     memory->sums[0]);
        for (size_t i = 0, n; is_depthwise && i < count; i += n) {
            n = GGML_MIN(count - i, job->n_taps - (start + i) % job->n_taps);
            multiply(job, memory->slab[i], n, job->filters + start + i, 1,
                     memory->sums[(start + i) / job->n_taps - first]);
        }
    }
    finish(job, &tile, first, n_filters, memory->sums);
}

bool run_convolution(const struct step *step, struct ggml_threadpool *pool) {
    const struct ggml_tensor *kernel = step->node->src[0];
    const struct window_params params = window_params_of(step->node);
    struct convolution job = {.step = step,
                              .params = params,
                              .taps = planes_of(kernel, params.is_2d),
                              .image = planes_of(step->node->src[1], params.is_2d),
                              .out = planes_of(step->out, params.is_2d)};
    job.n_taps = job.taps.ne[0] * job.taps.ne[1];
    job.filter_size = job.n_taps * job.taps.ne[2];
    job.plane_size = job.out.ne[0] * job.out.ne[1];
    job.n_pixels = job.plane_size * job.out.ne[3];

    /* Each task gathers its tile anew, so filters are divided only as far as memory and idle threads ask for. */
    const size_t n_tiles = GGML_CEIL_DIV(job.n_pixels, TILE_ROWS), n_filters = job.taps.ne[3];
    const size_t n_parts =
        GGML_MAX(GGML_CEIL_DIV(n_filters, MOST_FILTERS), GGML_CEIL_DIV(pool_n_threads(pool), n_tiles));
    job.filters_per_task = GGML_CEIL_DIV(n_filters, n_parts * FILTER_STEP) * FILTER_STEP;
    job.tasks_per_tile = GGML_CEIL_DIV(n_filters, job.filters_per_task);

    float *widened =
        pool_shared_memory(pool, sizeof(float) * (kernel->type == GGML_TYPE_F32 ? 1 : ggml_nelements(kernel)));
    if (!widened || !pool_reserve_thread_memory(pool, sizeof(struct thread_memory))) return false;
    job.filters = row_floats(step, kernel->type, kernel->data, ggml_nelements(kernel), widened);
    pool_run(pool, n_tiles * job.tasks_per_tile, convolve_tile, &job);
    return true;
}
