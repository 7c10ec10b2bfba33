/* The results of the latest decode. Graphs write their rows here directly. */
#pragma once

#include "blocks/builder.h"
#include "runtime/limits.h"

struct outputs {
    ggml_backend_buffer_t buffer; /* grows to the most rows that a batch has asked for */
    float *rows;
    size_t row_size;
    enum output_kind kind;
    int32_t n_rows, n_tokens; /* both 0 while there are no results */
    int32_t *row_of_token;    /* -1 for a token without output */

    enum llama_pooling_type pooling;
    float *pooled; /* a row for each sequence */
    size_t pooled_capacity;
    int32_t n_pooled[MAX_SEQUENCES]; /* the tokens behind each */
};

bool outputs_init(struct outputs *outputs, int32_t n_batch);
void outputs_release(struct outputs *outputs);

/* Numbers the batch's outputs and makes room for them. */
bool outputs_prepare(struct outputs *outputs, const struct llama_batch *batch, const struct llama_context *ctx);
void outputs_discard(struct outputs *outputs);
