/* The results of the latest decode. Graphs write their rows here directly. */
#pragma once

#include "llama.h"

struct outputs {
    ggml_backend_buffer_t buffer; /* grows to the most rows that a batch has asked for */
    float *rows;
    size_t row_size;
    bool are_logits;
    int32_t n_rows, n_tokens; /* both 0 while there are no results */
    int32_t *row_of_token;    /* -1 for a token without output */
};

bool outputs_init(struct outputs *outputs, int32_t n_batch);
void outputs_release(struct outputs *outputs);

/* Numbers the batch's outputs and makes room for them. */
bool outputs_prepare(struct outputs *outputs, const struct llama_batch *batch, const struct llama_model *model,
                     bool embeddings);
void outputs_discard(struct outputs *outputs);
