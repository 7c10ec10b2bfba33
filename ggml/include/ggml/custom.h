/* Ops that a function of the caller computes on the CPU. They fail as those of ggml/ops.h do. */
#ifndef GGML_CUSTOM_H
#define GGML_CUSTOM_H

#include "context.h"

GGML_BEGIN_DECLS

/* As `n_tasks`: one task for each thread. */
#define GGML_N_TASKS_MAX (-1)

/* The function is called once for each `ith` below `nth`, which is `n_tasks` or the number of threads, whichever is
 * less. The calls may run together or in turn, so they must not wait for each other. */
typedef void (*ggml_custom1_op_t)(struct ggml_tensor *dst, const struct ggml_tensor *a, int ith, int nth,
                                  void *userdata);
typedef void (*ggml_custom2_op_t)(struct ggml_tensor *dst, const struct ggml_tensor *a, const struct ggml_tensor *b,
                                  int ith, int nth, void *userdata);
typedef void (*ggml_custom3_op_t)(struct ggml_tensor *dst, const struct ggml_tensor *a, const struct ggml_tensor *b,
                                  const struct ggml_tensor *c, int ith, int nth, void *userdata);
typedef void (*ggml_custom_op_t)(struct ggml_tensor *dst, int ith, int nth, void *userdata);

/* The result has the type and shape of `a`. */
GGML_API struct ggml_tensor *ggml_map_custom1(struct ggml_context *ctx, struct ggml_tensor *a, ggml_custom1_op_t fun,
                                              int n_tasks, void *userdata);
GGML_API struct ggml_tensor *ggml_map_custom1_inplace(struct ggml_context *ctx, struct ggml_tensor *a,
                                                      ggml_custom1_op_t fun, int n_tasks, void *userdata);
GGML_API struct ggml_tensor *ggml_map_custom2(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                              ggml_custom2_op_t fun, int n_tasks, void *userdata);
GGML_API struct ggml_tensor *ggml_map_custom2_inplace(struct ggml_context *ctx, struct ggml_tensor *a,
                                                      struct ggml_tensor *b, ggml_custom2_op_t fun, int n_tasks,
                                                      void *userdata);
GGML_API struct ggml_tensor *ggml_map_custom3(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                              struct ggml_tensor *c, ggml_custom3_op_t fun, int n_tasks,
                                              void *userdata);
GGML_API struct ggml_tensor *ggml_map_custom3_inplace(struct ggml_context *ctx, struct ggml_tensor *a,
                                                      struct ggml_tensor *b, struct ggml_tensor *c,
                                                      ggml_custom3_op_t fun, int n_tasks, void *userdata);

/* The function finds `args` in dst->src, after `a` if there is one. There may be GGML_MAX_SRC operands in all. */
GGML_API struct ggml_tensor *ggml_custom_4d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0, int64_t ne1,
                                            int64_t ne2, int64_t ne3, struct ggml_tensor **args, int n_args,
                                            ggml_custom_op_t fun, int n_tasks, void *userdata);
GGML_API struct ggml_tensor *ggml_custom_inplace(struct ggml_context *ctx, struct ggml_tensor *a,
                                                 struct ggml_tensor **args, int n_args, ggml_custom_op_t fun,
                                                 int n_tasks, void *userdata);

GGML_END_DECLS

#endif
