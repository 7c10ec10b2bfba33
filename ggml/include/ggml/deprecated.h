/* Older names, each for one call of a newer one. */
#ifndef GGML_DEPRECATED_H
#define GGML_DEPRECATED_H

#include "images.h"

GGML_BEGIN_DECLS

/* ggml_add, with a `b` of one value. */
GGML_API struct ggml_tensor *ggml_add1(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);
GGML_API struct ggml_tensor *ggml_add1_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b);

/* ggml_rope_ext, without `c`. */
GGML_API struct ggml_tensor *ggml_rope_custom(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                              int n_dims, int mode, int n_ctx_orig, float freq_base, float freq_scale,
                                              float ext_factor, float attn_factor, float beta_fast, float beta_slow);
GGML_API struct ggml_tensor *ggml_rope_custom_inplace(struct ggml_context *ctx, struct ggml_tensor *a,
                                                      struct ggml_tensor *b, int n_dims, int mode, int n_ctx_orig,
                                                      float freq_base, float freq_scale, float ext_factor,
                                                      float attn_factor, float beta_fast, float beta_slow);

/* ggml_interpolate */
GGML_API struct ggml_tensor *ggml_upscale_ext(struct ggml_context *ctx, struct ggml_tensor *a, int ne0, int ne1,
                                              int ne2, int ne3, enum ggml_scale_mode mode);

/* Bytes for each value; ggml_row_size is exact. */
GGML_API double ggml_type_sizef(enum ggml_type type);

/* fopen */
GGML_API FILE *ggml_fopen(const char *fname, const char *mode);

/* For programs that keep the file layout from before GGUF. */
#define GGML_FILE_MAGIC 0x67676d6c
#define GGML_FILE_VERSION 2

/* These bind nothing here. */
#define GGML_MAX_PARAMS 2048
#define GGML_EXIT_SUCCESS 0
#define GGML_EXIT_ABORTED 1

GGML_END_DECLS

#endif
