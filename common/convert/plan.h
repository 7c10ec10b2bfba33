/* Matches a checkpoint's tensors with its architecture's rules, so that every mistake shows before a byte is written.
 */
#pragma once

#include "convert/config.h"
#include "convert/matrix.h"

/* The caller sets the first five fields, zeroes the rest, and frees `matrices`. */
struct plan {
    const struct model_config *config;
    struct safetensors *weights;
    const char *root; /* starts every name in `weights` */
    enum ggml_type type;
    struct gguf_context *out;
    struct matrix *matrices; /* in the order of the file */
    size_t n_matrices;
    size_t capacity;
};

/* Declares the tensors in `out`, and lists the matrices that fill them. Fails if a tensor is missing, is left over,
 * or has another shape than config.json implies. */
bool plan_weights(struct plan *plan);

/* Writes the file, once all of its keys are set. */
bool plan_write(const struct plan *plan, const char *path, const struct convert_options *options);
