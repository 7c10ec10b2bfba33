/* The table of ops, and the one way in which a constructor turns a draft into a node. */
#pragma once

#include "core/tensor.h"
#include "ops/params.h"

/* A shape rule checks a draft's operands and parameters, and corrects its type and shape, which start as src[0]'s. */
typedef bool shape_rule(struct ggml_tensor *node);

struct op_info {
    const char *name;
    shape_rule *rule; /* NULL if the op cannot be built */
    int n_required;   /* operands after these may be NULL */
    int n_reusable;   /* the result may take the memory of one of this many first operands */
};

const struct op_info *op_info_of(enum ggml_op op);

struct ggml_tensor op_draft(enum ggml_op op, struct ggml_tensor *a, struct ggml_tensor *b, struct ggml_tensor *c);

#define OP_SET_PARAMS(node, tag, ...) memcpy((node)->op_params, &(struct tag){__VA_ARGS__}, sizeof(struct tag))

/* Applies the op's rule and adds the node to the context, or records why not. A draft with a view_src becomes a view:
 * with its own strides if the op is layout-only, and otherwise in the layout of that tensor. */
struct ggml_tensor *op_finish(struct ggml_context *ctx, struct ggml_tensor draft);

/* The same, for a result that overwrites src[0] if `in_place`. */
struct ggml_tensor *op_finish_in_place(struct ggml_context *ctx, struct ggml_tensor draft, bool in_place);

/* For ops that are made of others. */

/* Keeps the last error, under the op's name, as the context's. Returns NULL. */
struct ggml_tensor *op_refuse(struct ggml_context *ctx, enum ggml_op op);

/* `a` itself if it is contiguous, or contiguous F32, and otherwise such a copy. */
struct ggml_tensor *op_contiguous(struct ggml_context *ctx, struct ggml_tensor *a);
struct ggml_tensor *op_dense_f32(struct ggml_context *ctx, struct ggml_tensor *a);

/* For kernels that take only F32. op_widened converts other floats and quantized values, and op_narrowed gives a result
 * the type of such an `a`, or writes it over `a`. op_finish_widened does both around the op, for src[0]. */
struct ggml_tensor *op_widened(struct ggml_context *ctx, struct ggml_tensor *a);
struct ggml_tensor *op_narrowed(struct ggml_context *ctx, struct ggml_tensor *result, struct ggml_tensor *a,
                                bool in_place);
struct ggml_tensor *op_finish_widened(struct ggml_context *ctx, struct ggml_tensor draft, bool in_place);
