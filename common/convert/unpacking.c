#include "convert/unpacking.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "convert/settings.h"

enum { PIECE = 4096 /* values that are unpacked at a time */, MX_BLOCK = 32, MX_BLOCK_BYTES = 16, MX_BIAS = 127 };

bool unpacking_check(const json_t *quantization) {
    if (!quantization || setting_is(quantization, "quant_method", "fp8") ||
        setting_is(quantization, "quant_method", "mxfp4"))
        return true;
    return ggml_set_error(GGML_ERROR_UNSUPPORTED,
                          "the checkpoint is already quantized, and neither as fp8 nor as mxfp4; convert its original");
}

/* Four bits of exponent and three of fraction, with one NaN and no infinity. */
static float from_e4m3(uint8_t code) {
    const int exponent = code >> 3 & 15, fraction = code & 7;
    if (exponent == 15 && fraction == 7) return NAN;
    const float size = (float)(exponent ? (8 + fraction) << (exponent - 1) : fraction) / 512;
    return code & 0x80 ? -size : size;
}

static int64_t size_from_end(const struct stored_tensor *tensor, int dim) {
    return tensor->shape[tensor->n_dims - 1 - dim];
}

static int64_t count_values(const struct stored_tensor *tensor) {
    int64_t count = 1;
    for (int dim = 0; dim < tensor->n_dims; dim++) count *= tensor->shape[dim];
    return count;
}

static bool unpack_fp8(const struct stored_tensor *tensor, int64_t first, int64_t count, float *values) {
    const int64_t width = size_from_end(tensor, 0), height = size_from_end(tensor, 1), run = tensor->block_columns;
    const int64_t n_across = GGML_CEIL_DIV(width, run), n_down = GGML_CEIL_DIV(height, tensor->block_rows);
    for (int64_t step; count > 0; first += step, values += step, count -= step) {
        const int64_t row = first / width, column = first % width;
        step = GGML_MIN(GGML_MIN(count, width - column), PIECE);
        const int64_t scale_row = row / height * n_down + row % height / tensor->block_rows;
        uint8_t codes[PIECE];
        float scales[PIECE];
        if (!safetensors_read_bytes(tensor, first, step, codes) ||
            !safetensors_read(tensor->scales, scale_row * n_across + column / run,
                              (column + step - 1) / run - column / run + 1, scales)) {
            return false;
        }
        for (int64_t i = 0, block = 0; i < step; block++) {
            const int64_t end = GGML_MIN(step, (block + 1) * run - column % run);
            for (; i < end; i++) values[i] = from_e4m3(codes[i]) * scales[block];
        }
    }
    return true;
}

/* A byte holds two neighbours, the first in its low bits. Rows are whole blocks, and are read whole. */
static bool unpack_mxfp4(const struct stored_tensor *tensor, int64_t first, int64_t count, float *values) {
    static const float levels[] = {0, 0.5f, 1, 1.5f, 2, 3, 4, 6, 0, -0.5f, -1, -1.5f, -2, -3, -4, -6};
    if (first % MX_BLOCK != 0 || count % MX_BLOCK != 0)
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "this tensor cannot be MXFP4");
    for (int64_t step; count > 0; first += step, values += step, count -= step) {
        step = GGML_MIN(count, PIECE);
        uint8_t codes[PIECE / 2], exponents[PIECE / MX_BLOCK];
        if (!safetensors_read_bytes(tensor, first / 2, step / 2, codes) ||
            !safetensors_read_bytes(tensor->scales, first / MX_BLOCK, step / MX_BLOCK, exponents)) {
            return false;
        }
        for (int64_t block = 0; block < step / MX_BLOCK; block++) {
            const float scale = ldexpf(1, exponents[block] - MX_BIAS);
            for (int64_t i = block * MX_BLOCK; i < (block + 1) * MX_BLOCK; i++)
                values[i] = levels[codes[i / 2] >> i % 2 * 4 & 15] * scale;
        }
    }
    return true;
}

/* The tensor whose name has `ending` in place of the last `n_dropped` characters. */
static struct stored_tensor *find_beside(const struct safetensors *weights, const struct stored_tensor *tensor,
                                         size_t n_dropped, const char *ending) {
    char *name = ggml_heap_printf("%.*s%s", (int)(strlen(tensor->name) - n_dropped), tensor->name, ending);
    struct stored_tensor *found = name ? safetensors_find(weights, name) : NULL;
    free(name);
    if (found) found->used = true;
    return found;
}

static bool refuse_scales(const struct stored_tensor *tensor) {
    return ggml_set_error(GGML_ERROR_INVALID, "the scales of tensor '%s' are missing, or do not fit it", tensor->name);
}

static bool prepare_fp8(const struct safetensors *weights, struct stored_tensor *tensor, const json_t *block_size) {
    const struct stored_tensor *scales = find_beside(weights, tensor, 0, "_scale_inv");
    if (!scales) scales = find_beside(weights, tensor, 0, "_scale");
    if (!scales || scales->type == GGML_TYPE_COUNT || tensor->n_dims < 2 || count_values(tensor) == 0)
        return refuse_scales(tensor);
    const int64_t width = size_from_end(tensor, 0), height = size_from_end(tensor, 1);
    tensor->block_rows = block_size ? GGML_MIN(json_integer_value(json_array_get(block_size, 0)), height) : height;
    tensor->block_columns = block_size ? GGML_MIN(json_integer_value(json_array_get(block_size, 1)), width) : width;
    if (tensor->block_rows < 1 || tensor->block_columns < 1)
        return ggml_set_error(GGML_ERROR_INVALID, "weight_block_size must list two positive numbers");
    const int64_t n_blocks = GGML_CEIL_DIV(height, tensor->block_rows) * GGML_CEIL_DIV(width, tensor->block_columns);
    tensor->scales = scales;
    tensor->unpack = unpack_fp8;
    return count_values(scales) == count_values(tensor) / (height * width) * n_blocks || refuse_scales(tensor);
}

static bool prepare_mxfp4(const struct safetensors *weights, struct stored_tensor *tensor) {
    const struct stored_tensor *scales = find_beside(weights, tensor, strlen("_blocks"), "_scales");
    if (!scales || tensor->n_dims < 2 || size_from_end(tensor, 0) != MX_BLOCK_BYTES || tensor->size == 0 ||
        tensor->size != count_values(tensor) || scales->size != tensor->size / MX_BLOCK_BYTES) {
        return refuse_scales(tensor);
    }
    tensor->shape[--tensor->n_dims - 1] *= MX_BLOCK;
    tensor->type = GGML_TYPE_MXFP4;
    tensor->scales = scales;
    tensor->unpack = unpack_mxfp4;
    return true;
}

bool unpacking_prepare(struct safetensors *weights, const json_t *quantization) {
    bool ok = true;
    for (size_t i = 0; ok && quantization && i < weights->n_tensors; i++) {
        struct stored_tensor *tensor = &weights->tensors[i];
        if (strcmp(tensor->dtype, "F8_E4M3") == 0)
            ok = prepare_fp8(weights, tensor, setting(quantization, "weight_block_size"));
        if (strcmp(tensor->dtype, "U8") == 0 && fnmatch("*_blocks", tensor->name, 0) == 0)
            ok = prepare_mxfp4(weights, tensor);
    }
    return ok;
}
