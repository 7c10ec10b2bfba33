#include "blocks/recurrent.h"

#include "model/loader.h"
#include "model/model.h"

/* A block's state is that of its convolution, and then that of its scan. */
static struct ggml_tensor *view_states(const struct builder *b, int64_t first, int64_t count) {
    return ggml_view_2d(b->ctx, b->states, count, b->states->ne[1], b->states->nb[1], first * sizeof(float));
}

struct convolution convolution_load(struct loader *loader, const struct llama_model *model, const char *name) {
    const struct recurrence_shape *sizes = &model->shape.recurrence;
    struct convolution convolution = {.taps = loader_floats(loader, name, "weight", sizes->n_taps, sizes->n_channels)};
    if (loader_has(loader, name, "bias")) convolution.bias = loader_vector(loader, name, "bias", sizes->n_channels);
    return convolution;
}

struct ggml_tensor *convolution_apply(const struct builder *b, const struct convolution *convolution, int32_t block,
                                      struct ggml_tensor *x) {
    const struct shape *shape = &b->model->shape;
    struct ggml_tensor *states =
        view_states(b, shape->blocks[block].state_offset, convolution_state_size(&shape->recurrence));
    x = ggml_state_conv(b->ctx, x, convolution->taps, states, b->state_slots);
    return emit(b, convolution->bias ? ggml_add(b->ctx, x, convolution->bias) : x);
}

struct ggml_tensor *scan_apply(const struct builder *b, int32_t block, struct ggml_state_scan_inputs inputs) {
    const struct shape *shape = &b->model->shape;
    const struct recurrence_shape *sizes = &shape->recurrence;
    inputs.states =
        view_states(b, shape->blocks[block].state_offset + convolution_state_size(sizes), scan_state_size(sizes));
    inputs.slots = b->state_slots;
    return emit(b, ggml_state_scan(b->ctx, inputs, sizes->interleaves_heads));
}
