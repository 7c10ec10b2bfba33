#include "model/fitting.h"

#include <math.h>
#include <stdlib.h>

#include "memory/memory.h"
#include "model/model.h"

enum { MIN_FITTED_CONTEXT = 4096 };

/* For a driver's own needs and a backend's scratch memory: this part of a device, up to a limit. */
enum { MARGIN_DIVISOR = 16, MAX_MARGIN = 1 << 30 };

/* A bound on what a block holds at once for each token: so many of its widest product, and of the embedding. */
enum { LIVE_PRODUCTS = 4, LIVE_EMBEDDINGS = 8 };

static size_t less(size_t have, size_t need) { return have > need ? have - need : 0; }

static size_t estimate_compute_buffer(const struct fitting *fitting) {
    const struct shape *shape = &fitting->model->shape;
    size_t widest = 0, largest = 0;
    for (const struct weight_source *source = fitting->sources; source < fitting->sources + fitting->n_sources;
         source++) {
        const int64_t *ne = source->tensor->ne;
        if (!source->is_matrix || source->block == NO_BLOCK || source->block == shape->n_blocks) continue;
        const int64_t n_used = ne[2] == shape->experts.count ? shape->experts.n_used : ne[2];
        widest = GGML_MAX(widest, (size_t)(ne[1] * n_used));
        largest = GGML_MAX(largest, ggml_nbytes(source->tensor));
    }
    const size_t borrowed = fitting->context.op_offload ? largest : 0;
    return (LIVE_PRODUCTS * widest + (size_t)LIVE_EMBEDDINGS * shape->n_embd) * sizeof(float) *
               fitting->context.n_ubatch +
           borrowed;
}

static size_t room_on(const struct fitting *fitting, ggml_backend_dev_t device, size_t compute_size) {
    size_t room, total;
    ggml_backend_dev_memory(device, &room, &total);
    for (const struct weight_source *source = fitting->sources; source < fitting->sources + fitting->n_sources;
         source++) {
        if (source->type && device_of(source->type) == device) room = less(room, ggml_nbytes(source->tensor));
    }
    return less(room, GGML_MIN(total / MARGIN_DIVISOR, (size_t)MAX_MARGIN) + compute_size);
}

/* The output's share is the logits of a micro-batch in which every token asks for them. */
static void measure_layers(const struct fitting *fitting, size_t *sizes) {
    const struct llama_model *model = fitting->model;
    const struct shape *shape = &model->shape;
    for (int32_t i = 0; i < shape->n_blocks; i++)
        sizes[i] = fitting->context.offload_kqv ? memory_block_size(model, &fitting->context, i) : 0;
    sizes[shape->n_blocks] =
        model->head.vocabulary.weight ? (size_t)shape->n_vocab * sizeof(float) * fitting->context.n_ubatch : 0;
    for (const struct weight_source *source = fitting->sources; source < fitting->sources + fitting->n_sources;
         source++) {
        if (source->block != NO_BLOCK && !source->type) sizes[source->block] += ggml_nbytes(source->tensor);
    }
}

/* The parameters are not checked until a context is made of them. */
static void bound_context(struct llama_context_params *context, const struct shape *shape) {
    context->n_ctx = GGML_MIN(context->n_ctx ? context->n_ctx : (uint32_t)shape->n_ctx_train, (uint32_t)MAX_CONTEXT);
    context->n_seq_max = GGML_MIN(GGML_MAX(context->n_seq_max, 1), (uint32_t)MAX_SEQUENCES);
    const uint32_t n_batch = GGML_MIN(context->n_batch, GGML_PAD(context->n_ctx, GGML_PAGE_SLOTS));
    context->n_ubatch = context->n_ubatch ? GGML_MIN(context->n_ubatch, n_batch) : n_batch;
}

static bool read_shares(struct division_request *request, const float *shares) {
    for (int32_t i = 0; shares && i < request->n_devices; i++) {
        if (!isfinite(shares[i]) || shares[i] < 0)
            return ggml_set_error(GGML_ERROR_INVALID, "a device's share of the layers cannot be %g", shares[i]);
        if (shares[i] > 0) request->shares = shares;
    }
    return true;
}

bool fit_layers(struct fitting *fitting, struct division *division) {
    struct llama_context_params *context = &fitting->context;
    const bool may_shorten = context->n_ctx == 0;
    bound_context(context, &fitting->model->shape);
    const int32_t n_layers = fitting->model->shape.n_blocks + 1, n_wanted = fitting->params->n_gpu_layers;
    struct division_request request = {.n_layers = n_layers, .n_devices = fitting->devices->count};
    size_t *sizes =
        read_shares(&request, fitting->params->tensor_split) ? ggml_heap_alloc(n_layers, sizeof *sizes) : NULL;
    if (!sizes) return false;
    request.layer_sizes = sizes;
    const size_t compute_size = estimate_compute_buffer(fitting);
    for (int32_t i = 0; i < request.n_devices; i++)
        request.room[i] = room_on(fitting, fitting->devices->items[i], compute_size);

    for (int32_t n_offloaded = n_wanted < 0 ? n_layers : GGML_MIN(n_wanted, n_layers);;) {
        measure_layers(fitting, sizes);
        if (divide_layers(division, &request, n_offloaded)) break;
        if (may_shorten && context->offload_kqv && context->n_ctx > MIN_FITTED_CONTEXT) {
            context->n_ctx = GGML_MAX(context->n_ctx / 2, (uint32_t)MIN_FITTED_CONTEXT);
        } else if (n_wanted < 0) {
            n_offloaded--;
        } else {
            break;
        }
    }
    free(sizes);
    return true;
}
