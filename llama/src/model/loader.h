/* Matches the weights that an architecture asks for with the tensors of its files. No data is read yet. The first
 * failure sets the error and `failed`, and later requests return NULL, so one check at the end is enough. */
#pragma once

#include "blocks/blocks.h"
#include "model/files.h"
#include "model/weights.h"

struct loader {
    const struct model_files *files;
    struct weights *weights;
    struct weight_source *sources; /* one for each tensor made so far */
    size_t n_sources, source_capacity;
    const char *stack; /* starts every name, unless NULL: "enc." or "dec." */
    int32_t block;     /* unless NO_BLOCK, names get the prefix "blk.<block>." */
    struct part part;  /* applies to requests for `part.count` outputs */
    bool failed;
};

/* Release the loader even after a failure. */
bool loader_init(struct loader *loader, const struct model_files *files, struct weights *weights);
void loader_release(struct loader *loader);

/* Tensors are called "<name>.<suffix>", or just "<name>" if the suffix is empty. */
bool loader_has(const struct loader *loader, const char *name, const char *suffix);

/* One size of a tensor, for those that no key states; at least 1. */
int64_t loader_size(const struct loader *loader, const char *name, const char *suffix, int dim);

/* Accepts the tensors whose whole names match a shell pattern, without loading them. */
void loader_skip_matching(struct loader *loader, const char *pattern);

/* Accepts a tensor, if there is one, without loading it. */
void loader_skip(struct loader *loader, const char *name, const char *suffix);

/* An F32 vector. */
struct ggml_tensor *loader_vector(struct loader *loader, const char *name, const char *suffix, int64_t size);

/* F32 values {size, n_rows}, for ops other than products. */
struct ggml_tensor *loader_floats(struct loader *loader, const char *name, const char *suffix, int64_t size,
                                  int64_t n_rows);

/* `count` F32 vectors, as {size, 1, 1, count}. */
struct ggml_tensor *loader_vectors(struct loader *loader, const char *name, int64_t size, int64_t count);

/* The `count` matrices "<name>.weight", or with another suffix, of any weight type. */
struct ggml_tensor *loader_matrix(struct loader *loader, const char *name, int64_t n_in, int64_t n_out, int64_t count);
struct ggml_tensor *loader_matrices(struct loader *loader, const char *name, const char *suffix, int64_t n_in,
                                    int64_t n_out, int64_t count);

/* A second tensor for the bytes of one that it has made. */
bool loader_copy(struct loader *loader, const struct ggml_tensor *tensor);

/* Fails if a request did, or if the files hold a tensor that nothing asked for. */
bool loader_finish(const struct loader *loader);
