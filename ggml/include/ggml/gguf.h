/* GGUF files: typed metadata under string keys, and named tensors. Versions 2 and 3 are read; version 3 is written.
 * Keys and tensors are numbered from 0 in file order. Any number of threads may read one context at once. */
#ifndef GGML_GGUF_H
#define GGML_GGUF_H

#include "types.h"

GGML_BEGIN_DECLS

#define GGUF_MAGIC "GGUF"
#define GGUF_VERSION 3
#define GGUF_KEY_GENERAL_ALIGNMENT "general.alignment"
#define GGUF_DEFAULT_ALIGNMENT 32

/* Limits, for reading and writing alike. Tensor names are shorter than GGML_MAX_NAME. Arrays do not nest. */
#define GGUF_MAX_KEYS (1 << 16)
#define GGUF_MAX_TENSORS (1 << 20)
#define GGUF_MAX_KEY_SIZE 65535
#define GGUF_MAX_VALUE_SIZE (1 << 30) /* bytes of one string or one whole array */
#define GGUF_MAX_ALIGNMENT (1 << 24)

enum gguf_type {
    GGUF_TYPE_UINT8 = 0,
    GGUF_TYPE_INT8 = 1,
    GGUF_TYPE_UINT16 = 2,
    GGUF_TYPE_INT16 = 3,
    GGUF_TYPE_UINT32 = 4,
    GGUF_TYPE_INT32 = 5,
    GGUF_TYPE_FLOAT32 = 6,
    GGUF_TYPE_BOOL = 7,
    GGUF_TYPE_STRING = 8,
    GGUF_TYPE_ARRAY = 9,
    GGUF_TYPE_UINT64 = 10,
    GGUF_TYPE_INT64 = 11,
    GGUF_TYPE_FLOAT64 = 12,
    GGUF_TYPE_COUNT,
};

struct ggml_context;
struct ggml_tensor;
struct gguf_context;

struct gguf_init_params {
    bool no_alloc;             /* leave the tensors of `ctx` without data */
    struct ggml_context **ctx; /* unless NULL, receives a new context with the file's tensors; the caller frees it */
};

/* ---- Opening ---- */

GGML_API struct gguf_context *gguf_init_empty(void);

/* Returns NULL if the file is unreadable, malformed or cut short; the message starts with the path. One kind of short
 * file opens, as long as no data is asked for: one that ends exactly at the data offset, as `only_meta` writes it. So
 * compare the offsets with the file's size before mapping it. */
GGML_API struct gguf_context *gguf_init_from_file(const char *fname, struct gguf_init_params params);

/* Reads from the current position of a stream that can seek. The data offset counts from the start of the stream. */
GGML_API struct gguf_context *gguf_init_from_file_ptr(FILE *file, struct gguf_init_params params);
GGML_API void gguf_free(struct gguf_context *ctx);

GGML_API uint32_t gguf_get_version(const struct gguf_context *ctx);
GGML_API size_t gguf_get_alignment(const struct gguf_context *ctx);
GGML_API size_t gguf_get_data_offset(const struct gguf_context *ctx); /* where the data began in the file read */

/* ---- Reading metadata ----
 * Given a wrong number or type, a getter records an error and returns 0, NULL or the _COUNT of its enum.
 * Pointers last until their key is set or removed. */

GGML_API const char *gguf_type_name(enum gguf_type type);
GGML_API int64_t gguf_get_n_kv(const struct gguf_context *ctx);
GGML_API int64_t gguf_find_key(const struct gguf_context *ctx, const char *key); /* -1 if absent, which is no error */
GGML_API const char *gguf_get_key(const struct gguf_context *ctx, int64_t key_id);
GGML_API enum gguf_type gguf_get_kv_type(const struct gguf_context *ctx, int64_t key_id);

GGML_API uint8_t gguf_get_val_u8(const struct gguf_context *ctx, int64_t key_id);
GGML_API int8_t gguf_get_val_i8(const struct gguf_context *ctx, int64_t key_id);
GGML_API uint16_t gguf_get_val_u16(const struct gguf_context *ctx, int64_t key_id);
GGML_API int16_t gguf_get_val_i16(const struct gguf_context *ctx, int64_t key_id);
GGML_API uint32_t gguf_get_val_u32(const struct gguf_context *ctx, int64_t key_id);
GGML_API int32_t gguf_get_val_i32(const struct gguf_context *ctx, int64_t key_id);
GGML_API float gguf_get_val_f32(const struct gguf_context *ctx, int64_t key_id);
GGML_API uint64_t gguf_get_val_u64(const struct gguf_context *ctx, int64_t key_id);
GGML_API int64_t gguf_get_val_i64(const struct gguf_context *ctx, int64_t key_id);
GGML_API double gguf_get_val_f64(const struct gguf_context *ctx, int64_t key_id);
GGML_API bool gguf_get_val_bool(const struct gguf_context *ctx, int64_t key_id);
GGML_API const char *gguf_get_val_str(const struct gguf_context *ctx, int64_t key_id);
GGML_API const void *gguf_get_val_data(const struct gguf_context *ctx, int64_t key_id); /* not for strings */

GGML_API enum gguf_type gguf_get_arr_type(const struct gguf_context *ctx, int64_t key_id);
GGML_API size_t gguf_get_arr_n(const struct gguf_context *ctx, int64_t key_id);         /* 1 for a single value */
GGML_API const void *gguf_get_arr_data(const struct gguf_context *ctx, int64_t key_id); /* not for strings */
GGML_API const char *gguf_get_arr_str(const struct gguf_context *ctx, int64_t key_id, size_t i);

/* The bytes in string `i`, without the NUL that follows it. A string may hold NULs of its own. */
GGML_API size_t gguf_get_arr_str_size(const struct gguf_context *ctx, int64_t key_id, size_t i);

/* ---- Reading the tensor table ---- */

GGML_API int64_t gguf_get_n_tensors(const struct gguf_context *ctx);
GGML_API int64_t gguf_find_tensor(const struct gguf_context *ctx, const char *name); /* -1 if absent */
GGML_API const char *gguf_get_tensor_name(const struct gguf_context *ctx, int64_t tensor_id);
GGML_API enum ggml_type gguf_get_tensor_type(const struct gguf_context *ctx, int64_t tensor_id);
GGML_API const int64_t *gguf_get_tensor_shape(const struct gguf_context *ctx, int64_t tensor_id); /* four extents */
GGML_API size_t gguf_get_tensor_size(const struct gguf_context *ctx, int64_t tensor_id);
GGML_API size_t gguf_get_tensor_offset(const struct gguf_context *ctx, int64_t tensor_id); /* from the data offset */

/* ---- Editing ----
 * Setters copy their arguments. A key that is set again moves to the end. An edit that fails marks the context, and
 * writing it then fails with the first such error: there is no need to check each call. */

/* Returns false, and records that first error again, if an edit has failed. */
GGML_API bool gguf_check(const struct gguf_context *ctx);

GGML_API void gguf_set_val_u8(struct gguf_context *ctx, const char *key, uint8_t val);
GGML_API void gguf_set_val_i8(struct gguf_context *ctx, const char *key, int8_t val);
GGML_API void gguf_set_val_u16(struct gguf_context *ctx, const char *key, uint16_t val);
GGML_API void gguf_set_val_i16(struct gguf_context *ctx, const char *key, int16_t val);
GGML_API void gguf_set_val_u32(struct gguf_context *ctx, const char *key, uint32_t val);
GGML_API void gguf_set_val_i32(struct gguf_context *ctx, const char *key, int32_t val);
GGML_API void gguf_set_val_f32(struct gguf_context *ctx, const char *key, float val);
GGML_API void gguf_set_val_u64(struct gguf_context *ctx, const char *key, uint64_t val);
GGML_API void gguf_set_val_i64(struct gguf_context *ctx, const char *key, int64_t val);
GGML_API void gguf_set_val_f64(struct gguf_context *ctx, const char *key, double val);
GGML_API void gguf_set_val_bool(struct gguf_context *ctx, const char *key, bool val);
GGML_API void gguf_set_val_str(struct gguf_context *ctx, const char *key, const char *val);
GGML_API void gguf_set_arr_data(struct gguf_context *ctx, const char *key, enum gguf_type type, const void *data,
                                size_t n);
GGML_API void gguf_set_arr_str(struct gguf_context *ctx, const char *key, const char **data, size_t n);

/* For strings that may hold NULs: string `i` has `sizes[i]` bytes. */
GGML_API void gguf_set_arr_str_sized(struct gguf_context *ctx, const char *key, const char *const *data,
                                     const size_t *sizes, size_t n);
GGML_API void gguf_set_kv(struct gguf_context *ctx, const struct gguf_context *src); /* copies every key of `src` */
GGML_API int64_t gguf_remove_key(struct gguf_context *ctx, const char *key);         /* its number, or -1 if absent */

/* Appends a tensor under its name. Its data is not copied, and must stay in place until the file is written. */
GGML_API void gguf_add_tensor(struct gguf_context *ctx, const struct ggml_tensor *tensor);

/* Appends a tensor without data, for gguf_write_from_source or `only_meta`. */
GGML_API void gguf_declare_tensor(struct gguf_context *ctx, const char *name, enum ggml_type type, int n_dims,
                                  const int64_t *ne);
GGML_API void gguf_set_tensor_type(struct gguf_context *ctx, const char *name, enum ggml_type type);
GGML_API void gguf_set_tensor_data(struct gguf_context *ctx, const char *name, const void *data);

/* ---- Writing ----
 * With `only_meta` the output stops at the data offset. Append each tensor's bytes in order, each padded with zeros to
 * the alignment, to complete it. */

/* Writes under a temporary name and renames, so that a failure leaves an existing file as it was. */
GGML_API bool gguf_write_to_file(const struct gguf_context *ctx, const char *fname, bool only_meta);
GGML_API bool gguf_write_to_file_ptr(const struct gguf_context *ctx, FILE *file, bool only_meta);

/* As gguf_write_to_file, for data that is made while it is written: `source` is called for each tensor in order, and
 * appends exactly its bytes, in any pieces. To fail, it records an error and returns false. */
struct gguf_output;
typedef bool (*gguf_tensor_source)(struct gguf_output *output, int64_t tensor_id, void *user_data);
GGML_API bool gguf_write_from_source(const struct gguf_context *ctx, const char *fname, gguf_tensor_source source,
                                     void *user_data);
GGML_API bool gguf_output_append(struct gguf_output *output, const void *bytes, size_t size);

/* What `only_meta` writes, for a buffer of the caller's. */
GGML_API size_t gguf_get_meta_size(const struct gguf_context *ctx);
GGML_API void gguf_get_meta_data(const struct gguf_context *ctx, void *data);

GGML_END_DECLS

#endif
