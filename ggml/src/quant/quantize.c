/* The ways into the encoders. */
#include <inttypes.h>

#include "cpu/kernels.h"
#include "ggml.h"
#include "quant/codecs.h"
#include "quant/encoder.h"
#include "quant/schemes.h"

/* Blocks without importances are independent, so taking each as a row fills the lanes however short the input is. */
void encode_by_search(enum ggml_type type, const float *src, void *dst, int64_t n) {
    const int64_t block = ggml_blck_size(type);
    cpu_kernels()->encode_rows(&(struct encoder_rows){type, src, dst, .n_rows = n / block, .n_columns = block});
}

/* Returns the size of a row, or 0. */
static size_t check_rows(enum ggml_type type, const float *src, const void *dst, int64_t start, int64_t nrows,
                         int64_t n_per_row) {
    if (!src || !dst) return ggml_set_error(GGML_ERROR_INVALID, "cannot encode: a buffer is NULL");
    if (!ggml_get_type_traits(type)->from_float_ref) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "there is no encoder for %s", ggml_type_name(type));
    }
    if (n_per_row <= 0 || nrows < 0 || nrows > INT64_MAX / n_per_row || start < 0 || start % n_per_row != 0) {
        return ggml_set_error(GGML_ERROR_INVALID,
                              "cannot encode %" PRId64 " rows of %" PRId64 " values starting at value %" PRId64, nrows,
                              n_per_row, start);
    }
    return ggml_row_size(type, n_per_row);
}

size_t ggml_quantize_rows(enum ggml_type type, const float *src, void *dst, int64_t nrows, int64_t n_per_row,
                          const float *importance, const float *feedback) {
    const size_t row_size = check_rows(type, src, dst, 0, nrows, n_per_row);
    if (row_size == 0) return 0;
    if (scheme_for(type)) {
        cpu_kernels()->encode_rows(&(struct encoder_rows){type, src, dst, nrows, n_per_row, importance, feedback});
    } else {
        ggml_get_type_traits(type)->from_float_ref(src, dst, nrows * n_per_row);
    }
    return nrows * row_size;
}

size_t ggml_quantize_chunk(enum ggml_type type, const float *src, void *dst, int64_t start, int64_t nrows,
                           int64_t n_per_row, const float *imatrix) {
    const size_t row_size = check_rows(type, src, dst, start, nrows, n_per_row);
    if (row_size == 0) return 0;
    void *first_row = (char *)dst + start / n_per_row * row_size;
    if (imatrix) return ggml_quantize_rows(type, src + start, first_row, nrows, n_per_row, imatrix, NULL);
    ggml_get_type_traits(type)->from_float_ref(src + start, first_row, nrows * n_per_row);
    return nrows * row_size;
}

bool ggml_quantize_requires_imatrix(enum ggml_type type) {
    return type == GGML_TYPE_IQ2_XXS || type == GGML_TYPE_IQ2_XS || type == GGML_TYPE_IQ1_S;
}

void ggml_quantize_init(enum ggml_type type) { GGML_UNUSED(type); }
void ggml_quantize_free(void) {}
