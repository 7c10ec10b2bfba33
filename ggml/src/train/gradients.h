/* The gradient of each op, written in ops. */
#pragma once

#include "ggml.h"

/* Given the contiguous F32 gradient `g` of `node`, returns that of operand `k` in any layout, or NULL with the error
 * set. */
typedef struct ggml_tensor *gradient_rule(struct ggml_context *ctx, struct ggml_tensor *node, struct ggml_tensor *g,
                                          int k);

struct gradient_info {
    gradient_rule *rule; /* NULL if the op has no gradient */
    unsigned constant;   /* a bit for each operand whose values do not change the result */
};

const struct gradient_info *gradient_info_of(enum ggml_op op);

gradient_rule unary_gradient, glu_gradient, function_gradient;
