/* Allocators, which give memory in buffers to the tensors of no_alloc contexts. */
#ifndef GGML_ALLOC_H
#define GGML_ALLOC_H

#include "backend.h"

GGML_BEGIN_DECLS

/* For weights and state: one new buffer for every tensor of `ctx` that has no memory yet. The caller frees it.
 * Returns NULL if the context has an error or no such tensor. Past the type's largest size, the buffer is a group of
 * several, which has no base and can only be cleared, given a usage and freed. */
GGML_API ggml_backend_buffer_t ggml_backend_alloc_ctx_tensors(struct ggml_context *ctx, ggml_backend_t backend);
GGML_API ggml_backend_buffer_t ggml_backend_alloc_ctx_tensors_from_buft(struct ggml_context *ctx,
                                                                        ggml_backend_buffer_type_t buft);
GGML_API size_t ggml_backend_alloc_ctx_tensors_from_buft_size(struct ggml_context *ctx,
                                                              ggml_backend_buffer_type_t buft);

/* Places tensors one after another in a buffer. */
struct ggml_tallocr {
    ggml_backend_buffer_t buffer;
    void *base;
    size_t alignment;
    size_t offset;
};

GGML_API struct ggml_tallocr ggml_tallocr_new(ggml_backend_buffer_t buffer);
GGML_API enum ggml_status ggml_tallocr_alloc(struct ggml_tallocr *talloc, struct ggml_tensor *tensor);

/* For graphs: one buffer that grows as needed, in which tensors that are not needed at the same time share memory.
 * Leaves, inputs, outputs and nodes that no other node uses keep their values; other nodes are overwritten. */
typedef struct ggml_gallocr *ggml_gallocr_t;

GGML_API ggml_gallocr_t ggml_gallocr_new(ggml_backend_buffer_type_t buft);
GGML_API void ggml_gallocr_free(ggml_gallocr_t galloc);

/* Grows the buffer to fit `graph`, whose tensors stay as they are. Growing loses the buffer's contents. */
GGML_API bool ggml_gallocr_reserve(ggml_gallocr_t galloc, struct ggml_cgraph *graph);

/* Places every tensor that has no memory from elsewhere. Set the inputs after this. The graph placed before it loses
 * its memory. */
GGML_API bool ggml_gallocr_alloc_graph(ggml_gallocr_t galloc, struct ggml_cgraph *graph);

GGML_API size_t ggml_gallocr_get_buffer_size(ggml_gallocr_t galloc, int buffer_id);

/* Up to 32 buffers. ggml_gallocr_reserve_n names the buffer of each node and leaf, where NULL means the first for all.
 * Its choice then holds for every graph with as many nodes and leaves; allocating any other fails. */
GGML_API ggml_gallocr_t ggml_gallocr_new_n(ggml_backend_buffer_type_t *bufts, int n_bufs);
GGML_API bool ggml_gallocr_reserve_n(ggml_gallocr_t galloc, struct ggml_cgraph *graph, const int *node_buffer_ids,
                                     const int *leaf_buffer_ids);
/* Only writes the size that each buffer would need. */
GGML_API void ggml_gallocr_reserve_n_size(ggml_gallocr_t galloc, struct ggml_cgraph *graph, const int *node_buffer_ids,
                                          const int *leaf_buffer_ids, size_t *sizes);

GGML_END_DECLS

#endif
