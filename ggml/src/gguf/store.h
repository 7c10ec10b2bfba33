/* What a gguf_context holds, and the checked ways to add to it that reading and editing share. */
#pragma once

#include "gguf/named_list.h"

struct gguf_value {
    enum gguf_type type; /* of the elements */
    bool is_array;
    size_t count;
    char *bytes;    /* the numbers, or the strings end to end with a NUL after each */
    size_t *starts; /* for strings: count + 1 offsets into `bytes` */
};

struct gguf_entry {
    struct named key;
    struct gguf_value value;
};

struct gguf_tensor {
    struct named label;
    struct ggml_tensor tensor; /* its type and shape, and where its data is, if anywhere */
    size_t offset;
    size_t size;
};

struct gguf_context {
    uint32_t version;
    size_t alignment;
    size_t data_offset;
    struct named_list entries;
    struct named_list tensors;
    struct ggml_error first_error;
};

/* Zero for strings, arrays and numbers that are no type. */
size_t gguf_number_size(enum gguf_type type);

static inline struct gguf_entry *gguf_entry_at(const struct gguf_context *ctx, size_t id) {
    return (struct gguf_entry *)ctx->entries.items[id];
}

static inline struct gguf_tensor *gguf_tensor_at(const struct gguf_context *ctx, size_t id) {
    return (struct gguf_tensor *)ctx->tensors.items[id];
}

static inline size_t gguf_string_size(const struct gguf_value *value, size_t i) {
    return value->starts[i + 1] - value->starts[i] - 1;
}

bool gguf_check_value_size(uint64_t count, size_t item_size);
void gguf_value_free(struct gguf_value *value);

/* Appends a new key. On success it has taken the value's memory, and zeroed `value`. */
bool gguf_store_entry(struct gguf_context *ctx, const char *key, struct gguf_value *value);

/* Appends a tensor, placed after the last one. */
struct gguf_tensor *gguf_store_tensor(struct gguf_context *ctx, const char *name, enum ggml_type type, int n_dims,
                                      const int64_t *ne);

/* Sets the alignment, and places the tensors end to end. */
void gguf_lay_out(struct gguf_context *ctx, size_t alignment);

/* Keeps the latest error, about the key or tensor `name`, as the context's unless it has one. */
void gguf_mark_failed(struct gguf_context *ctx, const char *kind, const char *name);
