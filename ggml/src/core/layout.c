#include "core/tensor.h"

#include <inttypes.h>
#include <string.h>

/* Low enough that sums of a few sizes, and their padding, cannot overflow. */
#define MAX_TENSOR_SPAN ((uint64_t)PTRDIFF_MAX / 4)

int64_t ggml_nelements(const struct ggml_tensor *tensor) { return tensor ? tensor->ne[0] * ggml_nrows(tensor) : 0; }

int64_t ggml_nrows(const struct ggml_tensor *tensor) {
    return tensor ? tensor->ne[1] * tensor->ne[2] * tensor->ne[3] : 0;
}

size_t ggml_element_size(const struct ggml_tensor *tensor) { return tensor ? ggml_type_size(tensor->type) : 0; }

int ggml_n_dims(const struct ggml_tensor *tensor) {
    if (!tensor) return 0;
    int n_dims = GGML_MAX_DIMS;
    while (n_dims > 1 && tensor->ne[n_dims - 1] == 1) n_dims--;
    return n_dims;
}

/* How many steps of nb[dim] the dimension has. */
static size_t steps_along(const struct ggml_tensor *tensor, int dim) {
    return dim == 0 ? tensor->ne[0] / GGML_MAX(ggml_blck_size(tensor->type), 1) : tensor->ne[dim];
}

size_t ggml_nbytes(const struct ggml_tensor *tensor) {
    if (!tensor || ggml_is_empty(tensor)) return 0;
    size_t span = ggml_type_size(tensor->type);
    for (int dim = 0; dim < GGML_MAX_DIMS; dim++) span += (steps_along(tensor, dim) - 1) * tensor->nb[dim];
    return span;
}

size_t ggml_nbytes_pad(const struct ggml_tensor *tensor) { return GGML_PAD(ggml_nbytes(tensor), GGML_MEM_ALIGN); }

bool ggml_is_empty(const struct ggml_tensor *tensor) { return tensor && ggml_nelements(tensor) == 0; }

bool ggml_is_scalar(const struct ggml_tensor *tensor) { return ggml_is_vector(tensor) && tensor->ne[0] == 1; }

bool ggml_is_vector(const struct ggml_tensor *tensor) { return ggml_n_dims(tensor) == 1; }

bool ggml_is_matrix(const struct ggml_tensor *tensor) { return tensor && ggml_n_dims(tensor) <= 2; }

bool ggml_is_3d(const struct ggml_tensor *tensor) { return tensor && ggml_n_dims(tensor) <= 3; }

bool ggml_are_same_shape(const struct ggml_tensor *a, const struct ggml_tensor *b) {
    return a && b && memcmp(a->ne, b->ne, sizeof a->ne) == 0;
}

bool ggml_are_same_stride(const struct ggml_tensor *a, const struct ggml_tensor *b) {
    return a && b && memcmp(a->nb, b->nb, sizeof a->nb) == 0;
}

bool ggml_can_repeat(const struct ggml_tensor *part, const struct ggml_tensor *whole) {
    if (!part || !whole) return false;
    if (ggml_is_empty(part)) return ggml_is_empty(whole);
    for (int dim = 0; dim < GGML_MAX_DIMS; dim++) {
        if (whole->ne[dim] % part->ne[dim] != 0) return false;
    }
    return true;
}

bool ggml_is_view(const struct ggml_tensor *tensor) { return tensor && tensor->view_src; }

bool ggml_is_transposed(const struct ggml_tensor *tensor) { return tensor && tensor->nb[0] > tensor->nb[1]; }

bool ggml_is_permuted(const struct ggml_tensor *tensor) {
    return tensor && (tensor->nb[0] > tensor->nb[1] || tensor->nb[1] > tensor->nb[2] || tensor->nb[2] > tensor->nb[3]);
}

static bool is_contiguous_but_for(const struct ggml_tensor *tensor, int n_free_dims) {
    if (!tensor) return false;
    if (ggml_is_empty(tensor)) return true;
    size_t packed_stride = ggml_type_size(tensor->type);
    for (int dim = 0; dim < GGML_MAX_DIMS; dim++) {
        const size_t steps = steps_along(tensor, dim);
        if (steps == 1) continue;
        const bool is_free = dim >= 1 && dim <= n_free_dims;
        if (!is_free && tensor->nb[dim] != packed_stride) return false;
        packed_stride = steps * tensor->nb[dim];
    }
    return true;
}

bool ggml_is_contiguous(const struct ggml_tensor *tensor) { return is_contiguous_but_for(tensor, 0); }

bool ggml_is_contiguous_0(const struct ggml_tensor *tensor) { return is_contiguous_but_for(tensor, 0); }

bool ggml_is_contiguous_1(const struct ggml_tensor *tensor) { return is_contiguous_but_for(tensor, 1); }

bool ggml_is_contiguous_2(const struct ggml_tensor *tensor) { return is_contiguous_but_for(tensor, 2); }

bool ggml_is_contiguous_rows(const struct ggml_tensor *tensor) { return is_contiguous_but_for(tensor, 3); }

bool ggml_is_contiguous_channels(const struct ggml_tensor *tensor) {
    return tensor && tensor->nb[2] == ggml_type_size(tensor->type) && tensor->nb[0] > tensor->nb[2] &&
           tensor->nb[1] > tensor->nb[0];
}

bool ggml_is_contiguously_allocated(const struct ggml_tensor *tensor) {
    return tensor && ggml_nbytes(tensor) == steps_along(tensor, 0) * ggml_type_size(tensor->type) * ggml_nrows(tensor);
}

static bool check_shape(const struct ggml_tensor *tensor) {
    const int64_t block = ggml_blck_size(tensor->type);
    if (block == 0) return ggml_set_error(GGML_ERROR_INVALID, "%d is not a tensor type", (int)tensor->type);

    /* Sizes of zero count as one, so that no partial product of an empty tensor overflows either. */
    uint64_t bound = ggml_type_size(tensor->type);
    for (int dim = 0; dim < GGML_MAX_DIMS; dim++) {
        if (tensor->ne[dim] < 0)
            return ggml_set_error(GGML_ERROR_INVALID, "%s has a negative size", TENSOR_TEXT(tensor));
        if (__builtin_mul_overflow(bound, GGML_MAX(tensor->ne[dim], 1), &bound) || bound > MAX_TENSOR_SPAN) {
            return ggml_set_error(GGML_ERROR_LIMIT, "%s is too large to address", TENSOR_TEXT(tensor));
        }
    }
    return tensor->ne[0] % block == 0 ||
           ggml_set_error(GGML_ERROR_INVALID, "the rows of %s are not whole blocks of %" PRId64, TENSOR_TEXT(tensor),
                          block);
}

bool tensor_pack_strides(struct ggml_tensor *tensor) {
    if (!check_shape(tensor)) return false;
    tensor->nb[0] = ggml_type_size(tensor->type);
    for (int dim = 1; dim < GGML_MAX_DIMS; dim++) tensor->nb[dim] = tensor->nb[dim - 1] * steps_along(tensor, dim - 1);
    return true;
}

bool tensor_check_view(const struct ggml_tensor *view) {
    if (!check_shape(view)) return false;
    const size_t block_size = ggml_type_size(view->type), available = ggml_nbytes(view->view_src);
    bool whole_blocks = view->view_offs % block_size == 0;
    bool fits = view->view_offs <= available || ggml_is_empty(view);
    size_t end = view->view_offs + block_size;
    for (int dim = 0; dim < GGML_MAX_DIMS && !ggml_is_empty(view); dim++) {
        const size_t last_step = steps_along(view, dim) - 1;
        size_t reach = 0;
        whole_blocks = whole_blocks && (last_step == 0 || view->nb[dim] % block_size == 0);
        fits = fits && !__builtin_mul_overflow(last_step, view->nb[dim], &reach) &&
               !__builtin_add_overflow(end, reach, &end) && end <= available;
    }
    if (!whole_blocks) {
        return ggml_set_error(GGML_ERROR_INVALID, "the offset and strides of %s must be multiples of %zu bytes",
                              TENSOR_TEXT(view), block_size);
    }
    return fits || ggml_set_error(GGML_ERROR_INVALID, "%s at offset %zu reaches past the %zu bytes of %s",
                                  TENSOR_TEXT(view), view->view_offs, available, TENSOR_TEXT(view->view_src));
}
