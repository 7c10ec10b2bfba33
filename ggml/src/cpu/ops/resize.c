/* Resizing: rows are blended, and then columns. Each is a weighted mean of the values around a point. */
#include <math.h>

#include "cpu/ops/each_row.h"

struct filter {
    double centre, width; /* in the operand's indices */
    int64_t first, last, size;
    bool is_cubic;
};

static size_t nearest_index(const struct ggml_tensor *node, int dim, size_t i) {
    return i * node->src[0]->ne[dim] / node->ne[dim];
}

static struct filter filter_at(const struct ggml_tensor *node, int dim, size_t i) {
    const struct resize_params params = resize_params_of(node);
    const double from = (double)node->src[0]->ne[dim], to = (double)node->ne[dim];
    const bool aligns = params.flags & GGML_SCALE_FLAG_ALIGN_CORNERS,
               antialiases = params.flags & GGML_SCALE_FLAG_ANTIALIAS;
    const double stride = aligns ? (from - 1) / fmax(to - 1, 1) : from / to;
    struct filter filter = {.centre = aligns ? (double)i * stride : ((double)i + 0.5) * stride - 0.5,
                            .width = antialiases ? fmax(stride, 1) : 1,
                            .size = node->src[0]->ne[dim],
                            .is_cubic = params.mode == GGML_SCALE_MODE_BICUBIC};
    if (params.mode == GGML_SCALE_MODE_NEAREST) filter.centre = (double)nearest_index(node, dim, i);
    const double reach = filter.is_cubic ? 2 : filter.width;
    filter.first = (int64_t)floor(filter.centre - reach) + 1;
    filter.last = (int64_t)ceil(filter.centre + reach) - 1;
    if (!antialiases) return filter; /* the edge repeats */
    filter.first = GGML_MAX(filter.first, 0);
    filter.last = GGML_MIN(filter.last, filter.size - 1);
    return filter;
}

/* A triangle, or Keys' cubic with a = -0.75. */
static double weight_of(const struct filter *filter, int64_t i) {
    const double d = fabs((double)i - filter->centre) / filter->width;
    if (!filter->is_cubic) return 1 - d;
    return d <= 1 ? (1.25 * d - 2.25) * d * d + 1 : -0.75 * (d - 1) * (d - 2) * (d - 2);
}

static int64_t within(const struct filter *filter, int64_t i) { return GGML_MIN(GGML_MAX(i, 0), filter->size - 1); }

static void resize_row(const struct step *step, struct row_index at, void *memory) {
    const struct ggml_tensor *node = step->node, *a = node->src[0];
    const struct filter down = filter_at(node, 1, at.i1);
    float *columns = memset(memory, 0, a->ne[0] * sizeof(float)), *out = row_at(node, at);
    double row_weights = 0;
    for (int64_t y = down.first; y <= down.last; y++) {
        const struct row_index source = {within(&down, y), nearest_index(node, 2, at.i2),
                                         nearest_index(node, 3, at.i3)};
        step->kernels->blend(columns, row_at(a, source), a->ne[0], 1, (float)weight_of(&down, y));
        row_weights += weight_of(&down, y);
    }
    for (int64_t i = 0; i < node->ne[0]; i++) {
        const struct filter across = filter_at(node, 0, i);
        double sum = 0, weights = 0;
        for (int64_t x = across.first; x <= across.last; x++) {
            sum += weight_of(&across, x) * columns[within(&across, x)];
            weights += weight_of(&across, x);
        }
        out[i] = (float)(sum / (weights * row_weights));
    }
}

bool run_resize(const struct step *step, struct ggml_threadpool *pool) {
    return for_each_row(step, pool, step->node->src[0]->ne[0] * sizeof(float), resize_row);
}
