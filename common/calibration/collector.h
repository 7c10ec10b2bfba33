/* Watches a context's products, and sums what goes into each weight matrix. */
#pragma once

#include "calibration/imatrix.h"

/* Set the first four fields, and zero the rest. */
struct collector {
    struct imatrix *imatrix;
    bool with_output;      /* also the matrix that gives the logits */
    bool with_covariances; /* of all matrices but experts, which each see too few tokens */
    int32_t n_threads;

    struct covariance *covariances;
    size_t n_covariances, capacity;
    const struct ggml_tensor *last_input;
    struct ggml_error error; /* why it stopped the compute */
};

/* The cb_eval of a context, whose user data is the collector. Every token must be an output. */
bool collector_observe(struct ggml_tensor *node, bool ask, void *user_data);

/* After a failed decode, restores the collector's error if it has one. Returns false. */
bool collector_explain(const struct collector *collector);

/* Ends the collection, and returns a list to free, whose contents stay the collector's. */
struct llama_model_imatrix_data *collector_finish_covariances(struct collector *collector);
void collector_free(struct collector *collector);
