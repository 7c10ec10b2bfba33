/* Checked layouts, descriptions for messages, and the mark that a failed write leaves on a tensor. */
#pragma once

#include "ggml.h"

/* Gives `tensor` the contiguous strides of its type and shape; fails if those are invalid or too large. */
bool tensor_pack_strides(struct ggml_tensor *tensor);

/* Fails unless a view of this shape and these strides fits in the view_src that it names. */
bool tensor_check_view(const struct ggml_tensor *view);

/* The tensor that owns the memory. */
static inline struct ggml_tensor *tensor_owner(struct ggml_tensor *tensor) {
    return tensor->view_src ? tensor->view_src : tensor;
}

struct tensor_text {
    char text[192];
};

struct tensor_text tensor_describe(const struct ggml_tensor *tensor);

/* Such as "'x' f32 {3, 2}". The string lasts until the end of the statement. */
#define TENSOR_TEXT(tensor) (tensor_describe(tensor).text)

void tensor_mark_failed_write(struct ggml_tensor *tensor);
void tensor_clear_failed_write(struct ggml_tensor *tensor);
bool tensor_has_failed_write(const struct ggml_tensor *tensor);

/* False until the first mark of the process, which spares correct programs from looking for one. */
bool tensor_any_failed_write(void);
