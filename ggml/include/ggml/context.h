/* Contexts: arenas of a fixed size that hold tensors and graphs. One thread at a time may use a context. */
#ifndef GGML_CONTEXT_H
#define GGML_CONTEXT_H

#include "error.h"
#include "tensor.h"

GGML_BEGIN_DECLS

#define GGML_MEM_ALIGN 16

struct ggml_context;

struct ggml_init_params {
    size_t mem_size;
    void *mem_buffer; /* the caller's memory, aligned to GGML_MEM_ALIGN; NULL allocates it */
    bool no_alloc;    /* new tensors get no data, which an allocator gives them later */
};

GGML_API struct ggml_context *ggml_init(struct ggml_init_params params);
GGML_API void ggml_free(struct ggml_context *ctx);

/* Drops every tensor and graph, and the error. */
GGML_API void ggml_reset(struct ggml_context *ctx);

/* The first failure to make a tensor or graph in `ctx`, or NULL. While there is one, its graphs fail with it. */
GGML_API const struct ggml_error *ggml_context_error(const struct ggml_context *ctx);

/* What one tensor takes from a context, besides its data rounded up to GGML_MEM_ALIGN. */
GGML_API size_t ggml_tensor_overhead(void);
GGML_API size_t ggml_used_mem(const struct ggml_context *ctx);
GGML_API size_t ggml_get_mem_size(const struct ggml_context *ctx);
GGML_API void *ggml_get_mem_buffer(const struct ggml_context *ctx);
GGML_API size_t ggml_get_max_tensor_size(const struct ggml_context *ctx);
GGML_API bool ggml_get_no_alloc(struct ggml_context *ctx);
GGML_API void ggml_set_no_alloc(struct ggml_context *ctx, bool no_alloc);

/* New tensors are contiguous and not initialised. A size may be zero; ne0 must be a whole number of blocks. */
GGML_API struct ggml_tensor *ggml_new_tensor(struct ggml_context *ctx, enum ggml_type type, int n_dims,
                                             const int64_t *ne);
GGML_API struct ggml_tensor *ggml_new_tensor_1d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0);
GGML_API struct ggml_tensor *ggml_new_tensor_2d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0,
                                                int64_t ne1);
GGML_API struct ggml_tensor *ggml_new_tensor_3d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0, int64_t ne1,
                                                int64_t ne2);
GGML_API struct ggml_tensor *ggml_new_tensor_4d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0, int64_t ne1,
                                                int64_t ne2, int64_t ne3);

/* A new tensor of the type and shape of `src`; the values are not copied. */
GGML_API struct ggml_tensor *ggml_dup_tensor(struct ggml_context *ctx, const struct ggml_tensor *src);

/* A second tensor over the memory of `src`. It is no op, so it does not wait for an in-place op that made `src`. */
GGML_API struct ggml_tensor *ggml_view_tensor(struct ggml_context *ctx, struct ggml_tensor *src);

/* Plain bytes that live as long as the tensors do. */
GGML_API void *ggml_new_buffer(struct ggml_context *ctx, size_t nbytes);

/* Tensors in the order of their making; NULL after the last. */
GGML_API struct ggml_tensor *ggml_get_first_tensor(const struct ggml_context *ctx);
GGML_API struct ggml_tensor *ggml_get_next_tensor(const struct ggml_context *ctx, struct ggml_tensor *tensor);
GGML_API struct ggml_tensor *ggml_get_tensor(struct ggml_context *ctx, const char *name);

/* What a context holds. */
struct ggml_object;
enum ggml_object_type { GGML_OBJECT_TYPE_TENSOR, GGML_OBJECT_TYPE_GRAPH, GGML_OBJECT_TYPE_WORK_BUFFER };

/* These log a line with the kind and size of each object. */
GGML_API void ggml_print_object(const struct ggml_object *obj);
GGML_API void ggml_print_objects(const struct ggml_context *ctx);

GGML_END_DECLS

#endif
