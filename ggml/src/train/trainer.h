/* The insides of a ggml_opt_context. */
#pragma once

#include "ggml.h"

enum stage { STAGE_FORWARD, STAGE_GRADIENTS, STAGE_STEP, STAGE_COUNT };

struct weight_state {
    struct ggml_tensor *gradient, *mean, *square; /* SGD has no moments */
};

struct ggml_opt_context {
    struct ggml_opt_params params;
    bool is_static;
    struct ggml_error error;
    uint64_t random_state;
    int64_t n_steps;
    int32_t n_summed; /* batches since the last step */

    /* What lasts from batch to batch. */
    struct ggml_context *state_ctx;
    ggml_backend_buffer_t state_buffer;
    struct weight_state *weights;
    int n_weights;
    struct ggml_tensor *loss_gradient, *settings;

    struct ggml_context *graph_ctx;
    struct ggml_cgraph *graphs[STAGE_COUNT]; /* each extends the one before */
    struct ggml_tensor *labels, *loss, *predictions, *n_correct;
    enum stage stage; /* that is allocated, or STAGE_COUNT */
};

/* Builds the graphs for `params.outputs`, from `forward` unless it is NULL. The first call also makes the state. */
bool trainer_build(ggml_opt_context_t opt, struct ggml_cgraph *forward);

/* Unless `succeeded`, keeps the thread's last error. Returns whether the context is still good. */
bool trainer_check(ggml_opt_context_t opt, bool succeeded);

/* The points in a batch. */
int64_t trainer_batch_size(ggml_opt_context_t opt);

bool result_add_batch(ggml_opt_result_t result, ggml_opt_context_t opt);
