/* im2col and its transpose. */
#include "cpu/ops/each_row.h"
#include "ops/windows.h"

struct patches {
    const struct ggml_tensor *tensor;
    struct window_params params;
    struct planes taps, image;
    int64_t n_down;
    bool scatters;
};

/* The taps [first, end) along a dimension fall in the image, tap 0 at `origin`. */
struct reach {
    int64_t origin, first, end;
};

static struct reach reach_of(const struct patches *job, int dim, int64_t place) {
    const int64_t gap = job->params.dilation[dim];
    struct reach reach = {place * job->params.stride[dim] - job->params.padding[dim], 0, job->taps.ne[dim]};
    while (reach.first < reach.end && reach.origin + reach.first * gap < 0) reach.first++;
    while (reach.first < reach.end && reach.origin + (reach.end - 1) * gap >= job->image.ne[dim]) reach.end--;
    return reach;
}

static void move_patch(const struct patches *job, float *patch, char *image, struct reach across, struct reach down) {
    const int64_t width = job->taps.ne[0], n_taps = width * job->taps.ne[1], n_channels = job->taps.ne[2];
    const size_t channel_stride = job->image.nb[2];
    if (!job->scatters) memset(patch, 0, n_taps * n_channels * sizeof *patch);
    for (int64_t y = down.first; y < down.end; y++) {
        for (int64_t x = across.first; x < across.end; x++) {
            float *tap = patch + y * width + x;
            char *pixel = image + (down.origin + y * job->params.dilation[1]) * job->image.nb[1] +
                          (across.origin + x * job->params.dilation[0]) * job->image.nb[0];
            if (job->scatters) {
                for (int64_t c = 0; c < n_channels; c++) *(float *)(pixel + c * channel_stride) += tap[c * n_taps];
            } else {
                for (int64_t c = 0; c < n_channels; c++) tap[c * n_taps] = *(float *)(pixel + c * channel_stride);
            }
        }
    }
}

/* `line` counts the rows of places, image by image. */
static void move_line(void *context, size_t line, void *memory) {
    GGML_UNUSED(memory);
    const struct patches *job = context;
    const size_t y = line % job->n_down, n = line / job->n_down;
    const struct reach down = reach_of(job, 1, (int64_t)y);
    for (int64_t x = 0; x < job->tensor->ne[1]; x++) {
        float *patch =
            row_at(job->tensor, job->params.is_2d ? (struct row_index){x, y, n} : (struct row_index){x, n, 0});
        move_patch(job, patch, job->image.data + n * job->image.nb[3], reach_of(job, 0, x), down);
    }
}

/* Patches overlap, so one thread adds all of an image's. */
static void scatter_image(void *context, size_t n, void *memory) {
    const struct patches *job = context;
    for (int64_t y = 0; y < job->n_down; y++) move_line(context, n * job->n_down + y, memory);
}

static struct patches describe(const struct ggml_tensor *node, const struct ggml_tensor *patches,
                               const struct ggml_tensor *kernel, const struct ggml_tensor *image) {
    const struct window_params params = window_params_of(node);
    return (struct patches){patches,
                            params,
                            planes_of(kernel, params.is_2d),
                            planes_of(image, params.is_2d),
                            params.is_2d ? patches->ne[2] : 1,
                            node == image};
}

bool run_im2col(const struct step *step, struct ggml_threadpool *pool) {
    struct patches job = describe(step->node, step->node, step->node->src[0], step->node->src[1]);
    pool_run(pool, job.n_down * job.image.ne[3], move_line, &job);
    return true;
}

bool run_im2col_back(const struct step *step, struct ggml_threadpool *pool) {
    struct patches job = describe(step->node, step->node->src[0], step->node->src[1], step->node);
    memset(step->node->data, 0, ggml_nbytes(step->node));
    pool_run(pool, job.image.ne[3], scatter_image, &job);
    return true;
}
