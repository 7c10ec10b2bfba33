/* From the covariance H of a matrix's inputs to the shares in which later columns make up for a rounding error.
 *
 * With H = U D U^T, for U upper triangular with a unit diagonal, the output error of a row is the sum of D[i] * r[i]^2,
 * where r[i] is the rounding error of column i after every earlier column j has moved it by -r[j] * inverse(U)[j][i].
 * The result holds D on the diagonal and that inverse above it. This is the GPTQ method of Frantar et al. (2022). */
#include <math.h>

#include "cpu/kernels.h"
#include "cpu/math.h"
#include "ggml.h"
#include "quant/encoder.h"

/* Trusts the measured correlations less than fully. A column that the text hardly reached may matter on other text, so
 * it also gets a part of the typical variance: the geometric mean, which a few huge columns do not dominate. */
static bool damp(float *span, int64_t size, int64_t stride, float damping) {
    const float least = 1e-7F, typical_share = 0.125F;
    double sum = 0, sum_of_logs = 0;
    for (int64_t i = 0; i < size; i++) sum += span[i * stride + i];
    if (!isfinite(sum) || sum < 0) return false;
    const double mean = sum > 0 ? sum / (double)size : 1;
    for (int64_t i = 0; i < size; i++) {
        for (int64_t j = 0; j <= i; j++) span[i * stride + j] = (float)(span[i * stride + j] / mean);
        if (span[i * stride + i] < 0) return false;
        sum_of_logs += math_log2(span[i * stride + i] + least);
    }
    const float typical = (float)math_exp2(sum_of_logs / (double)size);
    for (int64_t i = 0; i < size; i++) {
        span[i * stride + i] += damping * (span[i * stride + i] + typical_share * typical) + least;
    }
    return true;
}

/* Eliminates from the last column back. Row i then holds column i of U before its diagonal. */
static bool factor(float *span, int64_t size, int64_t stride) {
    const struct cpu_kernels *kernels = cpu_kernels();
    for (int64_t i = size - 1; i >= 0; i--) {
        float *row = span + i * stride;
        if (!(row[i] > 0 && isfinite(row[i]))) return false;
        for (int64_t j = 0; j < i; j++) kernels->blend(span + j * stride, row, j + 1, 1, -row[j] / row[i]);
        for (int64_t j = 0; j < i; j++) row[j] /= row[i];
    }
    return true;
}

static void invert(float *span, int64_t size, int64_t stride) {
    const struct cpu_kernels *kernels = cpu_kernels();
    for (int64_t i = size - 1; i >= 0; i--) {
        float *row = span + i * stride;
        for (int64_t j = i + 1; j < size; j++) row[j] = -span[j * stride + i];
        for (int64_t j = i + 1; j < size - 1; j++) {
            kernels->blend(row + j + 1, span + j * stride + j + 1, size - j - 1, 1, -span[j * stride + i]);
        }
    }
}

bool ggml_quantize_prepare_feedback(float *covariance, int64_t n_per_row, float damping) {
    if (!covariance || n_per_row <= 0 || !(damping >= 0)) {
        return ggml_set_error(GGML_ERROR_INVALID, "ggml_quantize_prepare_feedback: no covariance, or negative damping");
    }
    const int64_t stride = span_width(n_per_row);
    for (int64_t first = 0; first < n_per_row; first += stride) {
        float *span = covariance + first * stride;
        const int64_t size = GGML_MIN(stride, n_per_row - first);
        if (!damp(span, size, stride, damping) || !factor(span, size, stride)) {
            return ggml_set_error(GGML_ERROR_INVALID, "the covariance is not finite and positive definite");
        }
        invert(span, size, stride);
    }
    return true;
}
