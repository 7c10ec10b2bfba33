/* What a function that lowers a chain of nodes works with. Memory that runs out is reported at the end, so it needs no
 * checks. */
#pragma once

#include "gpu/fusion.h"
#include "gpu/program.h"

GGML_BEGIN_DECLS

const struct gpu_chain *gpu_chain_of(const struct gpu_lowering *lowering);
void *gpu_context_of(const struct gpu_lowering *lowering);

/* Returns a zeroed launch to fill in before the next call. It waits for the chain's earlier launches, and for whatever
 * the chain depends on. One without tasks is dropped. */
struct gpu_launch *gpu_add_launch(struct gpu_lowering *lowering, int kernel, int64_t n_tasks);

/* Work memory for this chain's launches. The graph is lowered twice, and the first time addresses are made up. */
uint64_t gpu_scratch(struct gpu_lowering *lowering, size_t size);

/* ---- Products ---- */

/* Work memory for the product's inputs in some form, which is a number of the backend's. Returns true if the product
 * before left them there. Otherwise add the launch that writes them. Call this before gpu_scratch. */
bool gpu_prepared_inputs(struct gpu_lowering *lowering, int form, size_t size, uint64_t *address);

struct gpu_product_args gpu_product_args_of(const struct gpu_chain *chain);

/* If the chain is only the gate of the next product, which has the same inputs and weights of the same layout, takes
 * that too, and changes `args` to compute both. Call this before adding launches. */
bool gpu_join_gated_product(struct gpu_lowering *lowering, struct gpu_product_args *args);

/* Takes the next chain too if it is a product of the same inputs and ids that may run beside those taken so far, with
 * weights of the same type and number of matrices. Call this before adding launches. */
bool gpu_join_product(struct gpu_lowering *lowering, struct gpu_product_args *next);

/* ---- Other arguments ---- */

struct gpu_window_args gpu_window_args_of(const struct gpu_chain *chain);
struct gpu_attention_args gpu_attention_args_of(const struct ggml_tensor *node);

/* Both accept NULL. */
uint64_t gpu_address_of(const struct ggml_tensor *tensor);
struct gpu_view gpu_view_of(const struct ggml_tensor *tensor);

/* Contiguous values of a type that is not quantized. */
struct gpu_view gpu_dense_view(uint64_t data, enum ggml_type type, const uint32_t ne[4]);

/* These insert a dimension of size 1, and drop the last. */
struct gpu_view gpu_with_unit_dimension(struct gpu_view view, int inserted);
void gpu_insert_unit_dimension(struct gpu_result *result, int inserted);

static inline int64_t gpu_row_count(struct gpu_view view) { return (int64_t)view.ne[1] * view.ne[2] * view.ne[3]; }
static inline int64_t gpu_value_count(struct gpu_view view) { return view.ne[0] * gpu_row_count(view); }

GGML_END_DECLS
