#include "blocks/recurrent.h"

#include "model/loader.h"
#include "model/model.h"

struct ggml_tensor *block_states(const struct builder *b, int32_t block, int64_t first, int64_t count) {
    struct ggml_tensor *states = b->states[block];
    return ggml_view_2d(b->ctx, states, count, states->ne[1], states->nb[1], first * sizeof(float));
}

struct convolution convolution_load(struct loader *loader, const struct llama_model *model, const char *name) {
    const struct recurrence_shape *sizes = &model->shape.recurrence;
    struct convolution convolution = {.taps = loader_floats(loader, name, "weight", sizes->n_taps, sizes->n_channels)};
    if (loader_has(loader, name, "bias")) convolution.bias = loader_vector(loader, name, "bias", sizes->n_channels);
    return convolution;
}

struct ggml_tensor *convolution_apply(const struct builder *b, const struct convolution *convolution, int32_t block,
                                      struct ggml_tensor *x) {
    struct ggml_tensor *states = block_states(b, block, 0, convolution_state_size(&b->model->shape.recurrence));
    x = ggml_state_conv(b->ctx, x, convolution->taps, states, b->state_slots);
    return emit(b, convolution->bias ? ggml_add(b->ctx, x, convolution->bias) : x);
}

struct ggml_tensor *scan_apply(const struct builder *b, int32_t block, struct ggml_state_scan_inputs inputs) {
    const struct recurrence_shape *sizes = &b->model->shape.recurrence;
    inputs.states = block_states(b, block, convolution_state_size(sizes), scan_state_size(sizes));
    inputs.slots = b->state_slots;
    return emit(b, ggml_state_scan(b->ctx, inputs, sizes->interleaves_heads));
}
