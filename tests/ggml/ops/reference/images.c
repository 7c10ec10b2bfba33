/* Convolution, pooling and resizing. */
#include "case.h"

/* p holds the strides, the paddings and the dilations. */
#define WINDOW p[0], p[1], p[2], p[3], p[4], p[5]

static double tapped(const struct array *image, const double *p, int64_t x, int64_t y, struct index tap, int64_t n) {
    return get(image, x * p[0] - p[2] + tap.i[0] * p[4], y * p[1] - p[3] + tap.i[1] * p[5], tap.i[2], n);
}

static double convolved(arrays x, const double *p, const int64_t *i, bool depthwise) {
    const int64_t size = count_of(x[0]->ne) / x[0]->ne[3];
    double sum = 0;
    for (int64_t k = 0; k < size; k++) {
        struct index tap = index_in(x[0]->ne, k);
        if (depthwise) tap.i[2] = i[2];
        sum += x[0]->values[i[2] * size + k] * tapped(x[1], p, i[0], i[1], tap, i[3]);
    }
    return sum;
}

/* Here p holds a stride, a padding and a dilation. */
static double signal_at(const struct array *signal, const double *p, int64_t place, int64_t tap, int64_t channel,
                        int64_t n) {
    return get(signal, place * p[0] - p[1] + tap * p[2], channel, n, 0);
}

static double convolved_1d(arrays x, const double *p, const int64_t *i, bool depthwise) {
    return SUM(c, x[0]->ne[1],
               SUM(k, x[0]->ne[0], get(x[0], k, c, i[1], 0) * signal_at(x[1], p, i[0], k, depthwise ? i[1] : c, i[2])));
}

static double transposed_1d(arrays x, const double *p, const int64_t *i) {
    return SUM(c, x[1]->ne[1],
               SUM(k, x[1]->ne[0], get(x[1], k, c, i[2], 0) * get(x[0], i[0] + p[1] - k * p[0], i[1], c, 0)));
}

static double transposed_2d(arrays x, double stride, const int64_t *i) {
    return SUM(
        c, x[1]->ne[2],
        SUM(v, x[1]->ne[1],
            SUM(u, x[1]->ne[0], get(x[1], u, v, c, i[3]) * get(x[0], i[0] - u * stride, i[1] - v * stride, i[2], c))));
}

DEFINE_OP(conv_2d, ggml_conv_2d(ctx, x[0], x[1], WINDOW), convolved(x, p, i, false))
DEFINE_OP(conv_2d_dw, ggml_conv_2d_dw_direct(ctx, x[0], x[1], WINDOW), convolved(x, p, i, true))
DEFINE_OP(fused_conv, ggml_relu(ctx, ggml_add(ctx, ggml_add(ctx, ggml_conv_2d(ctx, x[0], x[1], WINDOW), x[2]), x[3])),
          fmax(convolved(x, p, i, false) + at(x[2], i) + at(x[3], i), 0))
DEFINE_OP(conv_1d, ggml_conv_1d(ctx, x[0], x[1], p[0], p[1], p[2]), convolved_1d(x, p, i, false))
DEFINE_OP(conv_1d_dw, ggml_conv_1d_dw(ctx, x[0], x[1], p[0], p[1], p[2]), convolved_1d(x, p, i, true))
DEFINE_OP(fused_conv_1d, ggml_tanh(ctx, ggml_add(ctx, ggml_conv_1d(ctx, x[0], x[1], p[0], p[1], p[2]), x[2])),
          tanh(convolved_1d(x, p, i, false) + at(x[2], i)))
DEFINE_OP(conv_transpose_1d, ggml_conv_transpose_1d(ctx, x[0], x[1], p[0], p[1], 1), transposed_1d(x, p, i))
DEFINE_OP(conv_transpose_2d, ggml_conv_transpose_2d_p0(ctx, x[0], x[1], p[0]), transposed_2d(x, p[0], i))
DEFINE_OP(im2col, ggml_im2col(ctx, x[0], x[1], WINDOW, true, p[6]),
          tapped(x[1], p, i[1], i[2], index_in(x[0]->ne, i[0]), i[3]))
DEFINE_OP(im2col_1d, ggml_im2col(ctx, x[0], x[1], p[0], 0, p[1], 0, p[2], 0, false, GGML_TYPE_F32),
          signal_at(x[1], p, i[1], i[0] % x[0]->ne[0], i[0] / x[0]->ne[0], i[2]))

/* Here p holds three strides, paddings and dilations, and the channels. */
#define VOLUME_WINDOW p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7], p[8]

static double voxel_at(arrays x, const double *p, const int64_t *place, int64_t tap_number, int64_t n) {
    const struct index tap = index_in(x[0]->ne, tap_number);
    return get(x[1], place[0] * p[0] - p[3] + tap.i[0] * p[6], place[1] * p[1] - p[4] + tap.i[1] * p[7],
               place[2] * p[2] - p[5] + tap.i[2] * p[8], n * p[9] + tap.i[3]);
}

static double convolved_3d(arrays x, const double *p, const int64_t *i) {
    const int64_t n_outputs = x[0]->ne[3] / (int64_t)p[9], size = count_of(x[0]->ne) / n_outputs;
    return SUM(k, size, x[0]->values[i[3] % n_outputs * size + k] * voxel_at(x, p, i, k, i[3] / n_outputs));
}

DEFINE_OP(conv_3d, ggml_conv_3d_direct(ctx, x[0], x[1], VOLUME_WINDOW, p[9], 2, 3), convolved_3d(x, p, i))
DEFINE_OP(im2col_3d, ggml_im2col_3d(ctx, x[0], x[1], p[9], VOLUME_WINDOW, GGML_TYPE_F32),
          voxel_at(x, p, (int64_t[]){i[1], i[2], i[3] % 3}, i[0], i[3] / 3))
DEFINE_OP(ssm_conv, ggml_ssm_conv(ctx, x[0], x[1]),
          SUM(k, x[1]->ne[0], get(x[1], k, i[0], 0, 0) * get(x[0], i[1] + k, i[0], i[2], 0)))

/* p holds the kind, the sizes, the strides and the paddings. */
static double pooled(const struct array *x, const double *p, const int64_t *i, bool counts_padding) {
    double peak = -INFINITY, sum = 0, count = 0;
    for (int64_t k = 0; k < (int64_t)(p[1] * p[2]); k++) {
        const int64_t row = k / (int64_t)p[1], u = i[0] * p[3] - floor(p[5]) + k % (int64_t)p[1],
                      v = i[1] * p[4] - floor(p[6]) + row;
        if (u < 0 || v < 0 || u >= x->ne[0] || v >= x->ne[1]) continue;
        peak = fmax(peak, get(x, u, v, i[2], i[3]));
        sum += get(x, u, v, i[2], i[3]);
        count++;
    }
    return p[0] == GGML_OP_POOL_MAX ? peak : sum / (counts_padding ? p[1] * p[2] : count);
}

DEFINE_OP(pool_1d, ggml_pool_1d(ctx, x[0], p[0], p[1], p[3], p[5]), pooled(x[0], p, i, false))
DEFINE_OP(pool_2d, ggml_pool_2d(ctx, x[0], p[0], p[1], p[2], p[3], p[4], p[5], p[6]), pooled(x[0], p, i, true))

/* Each row is torch.nn.functional.interpolate of the five values of RAMP, to 7 and to 3. */
#define RAMP VALUES(1, 4, -2, 0, 3)
static const struct {
    uint32_t mode;
    double larger[7], smaller[3];
} resized[] = {
    {GGML_SCALE_MODE_NEAREST, {1, 1, 4, -2, -2, 0, 3}, {1, 4, 0}},
    {GGML_SCALE_MODE_BILINEAR, {1, 2.7142857, 2.2857143, -2, -0.57142857, 1.2857143, 3}, {2, -2, 2}},
    {GGML_SCALE_MODE_BILINEAR | GGML_SCALE_FLAG_ALIGN_CORNERS, {1, 3, 2, -2, -0.66666667, 1, 3}, {1, -2, 3}},
    {GGML_SCALE_MODE_BILINEAR | GGML_SCALE_FLAG_ANTIALIAS,
     {1, 2.7142857, 2.2857143, -2, -0.57142857, 1.2857143, 3},
     {2.2857143, -0.22222222, 1.7142857}},
    {GGML_SCALE_MODE_BICUBIC,
     {0.7638484, 3.3702624, 2.6574344, -2, -1.1180758, 1.4693878, 3.2361516},
     {2.2777778, -2, 2.1666667}},
    {GGML_SCALE_MODE_BICUBIC | GGML_SCALE_FLAG_ALIGN_CORNERS,
     {1, 3.7222222, 2.3333333, -2, -1.2962963, 1.1666667, 3},
     {1, -2, 3}},

};

/* Resizing RAMP times its transpose gives a product of two rows of the table. */
static struct ggml_tensor *resize_square(struct ggml_context *ctx, struct ggml_tensor *row, int mode) {
    struct ggml_tensor *square = ggml_mul(ctx, ggml_repeat_4d(ctx, row, 5, 5, 1, 1), ggml_reshape_2d(ctx, row, 1, 5));
    return ggml_interpolate(ctx, square, 7, 3, 2, 1, resized[mode].mode);
}

DEFINE_OP(interpolate, resize_square(ctx, x[0], p[0]),
          resized[(int)p[0]].larger[i[0]] * resized[(int)p[0]].smaller[i[1]])
DEFINE_OP(upscale, ggml_upscale(ctx, x[0], 2, GGML_SCALE_MODE_NEAREST), get(x[0], i[0] / 2, i[1] / 2, i[2], i[3]))

/* clang-format off */
#define RESIZE(row) {OP(interpolate), {{F32(5), RAMP}}, {7, 3, 2}, {row}, NO_GRADIENT}

const struct op_case image_cases[] = {
    {OP(conv_2d), {{F32(3, 3, 2, 13)}, {F32(9, 8, 2, 2)}}, {9, 8, 13, 2}, {1, 1, 1, 1, 1, 1}},
    {OP(conv_2d), {{F32(3, 2, 3, 2)}, {F32(11, 9, 3, 2), WITH_GAPS}}, {6, 3, 2, 2}, {2, 3, 2, 1, 2, 2}},
    {OP(conv_2d), {{F16(3, 3, 30, 2)}, {F32(4, 5, 30), TRANSPOSED}}, {2, 3, 2}, {1, 1, 0, 0, 1, 1}},
    {OP(conv_2d), {{F32(1, 1, 2, 530)}, {F32(2, 2, 2)}}, {2, 2, 530}, {1, 1, 0, 0, 1, 1}},
    {OP(conv_2d), {{F32(1, 1)}, {F32(2, 2)}}, {8, 8}, {1, 1, 3, 3, 1, 1}},
    {OP(fused_conv), {{F32(3, 3, 2, 3)}, {F32(7, 7, 2, 2)}, {F32(1, 1, 3)}, {F32(7, 7, 3, 2)}}, {7, 7, 3, 2},
     {1, 1, 1, 1, 1, 1}},
    {OP(conv_2d_dw), {{F32(3, 3, 1, 31)}, {F32(5, 4, 31, 2)}}, {3, 4, 31, 2}, {2, 1, 1, 1, 1, 1}},
    {OP(conv_1d), {{F32(3, 4, 5)}, {F32(70, 4, 2)}}, {34, 5, 2}, {2, 1, 2}},
    {OP(conv_1d), {{F16(300, 1, 2)}, {F32(303)}}, {4, 2}, {1, 0, 1}},
    {OP(conv_1d_dw), {{F32(4, 1, 3)}, {F32(9, 3)}}, {12, 3}, {1, 3, 1}},
    {OP(fused_conv_1d), {{F32(3, 1, 5)}, {F32(9)}, {F32(1, 5)}}, {9, 5}, {1, 1, 1}},
    {OP(conv_transpose_1d), {{F32(3, 2, 4)}, {F32(5, 4)}}, {11, 2}, {2, 0}},
    {OP(conv_transpose_1d), {{F32(4, 2, 3)}, {F32(5, 3, 2)}}, {10, 2, 2}, {2, 1}},
    {OP(conv_transpose_2d), {{F32(3, 2, 2, 3)}, {F32(4, 3, 3, 2)}}, {9, 6, 2, 2}, {2}},
    {OP(im2col), {{F32(3, 2, 2), .constant = true}, {F32(7, 5, 2, 2)}}, {12, 4, 3, 2},
     {2, 1, 1, 0, 1, 2, GGML_TYPE_F32}},
    {OP(im2col), {{F16(2, 2, 2)}, {F32(3, 3, 2)}}, {8, 2, 2}, {1, 1, 0, 0, 1, 1, GGML_TYPE_F16}},
    {OP(im2col_1d), {{F32(3, 2), .constant = true}, {F32(7, 2, 2)}}, {6, 4, 2}, {2, 1, 1}},
    {OP(conv_3d), {{F32(3, 2, 2, 6)}, {F32(5, 4, 6, 4)}}, {3, 3, 3, 6}, {2, 1, 2, 1, 0, 1, 1, 1, 2, 2}},
    {OP(im2col_3d), {{F32(3, 2, 2, 6), .constant = true}, {F32(5, 4, 6, 4)}}, {24, 3, 3, 6},
     {2, 1, 2, 1, 0, 1, 1, 1, 2, 2}},
    {OP(ssm_conv), {{F32(8, 5, 2)}, {F32(4, 5)}}, {5, 5, 2}},

    {OP(pool_1d), {{F32(9, 3)}}, {5, 3}, {GGML_OP_POOL_AVG, 3, 1, 2, 1, 1}},
    {OP(pool_1d), {{F32(9, 3)}}, {4, 3}, {GGML_OP_POOL_MAX, 2, 1, 2, 1, 0}},
    {OP(pool_2d), {{F32(7, 6, 2, 2)}}, {4, 3, 2, 2}, {GGML_OP_POOL_MAX, 3, 3, 2, 2, 1, 1}},
    {OP(pool_2d), {{F32(7, 6, 2), WITH_GAPS}}, {4, 5, 2}, {GGML_OP_POOL_AVG, 3, 2, 2, 1, 1, 0}},
    {OP(pool_2d), {{F32(4, 4)}}, {4, 4}, {GGML_OP_POOL_MAX, 2, 2, 1, 1, 0.5, 0.5}},
    {OP(upscale), {{F32(3, 2, 2)}}, {6, 4, 2}, NO_GRADIENT},
    RESIZE(0), RESIZE(1), RESIZE(2), RESIZE(3), RESIZE(4), RESIZE(5),
    {0},
};
