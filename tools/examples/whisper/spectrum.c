#include "spectrum.h"

#include "sound.h"

#include <math.h>

/* Slaney's scale is linear up to 15 mels at 1 kHz, and then rises by a factor of 6.4 in 27 mels. */
static double band_edge(int64_t i, int64_t n_bands) {
    const double top = 15 + 27 * log(SAMPLE_RATE / 2e3) / log(6.4), mel = top * (double)i / (double)(n_bands + 1);
    return mel < 15 ? mel * 1e3 / 15 : 1e3 * pow(6.4, (mel - 15) / 27);
}

void spectrum_fill_filters(struct ggml_tensor *waves, struct ggml_tensor *bands) {
    float *out = waves->data;
    for (int wave = 0; wave < 2 * N_FREQUENCIES; wave++) {
        for (int i = 0; i < FRAME_SAMPLES; i++) {
            const double angle = 2 * M_PI * i / FRAME_SAMPLES, hann = (1 - cos(angle)) / 2;
            *out++ = (float)(hann * (wave < N_FREQUENCIES ? cos(angle * wave) : sin(angle * (wave - N_FREQUENCIES))));
        }
    }
    out = bands->data;
    for (int64_t band = 0, n = bands->ne[2]; band < n; band++) {
        const double low = band_edge(band, n), middle = band_edge(band + 1, n), high = band_edge(band + 2, n);
        for (int i = 0; i < N_FREQUENCIES; i++) {
            const double hertz = (double)i * SAMPLE_RATE / FRAME_SAMPLES;
            *out++ = (float)(fmax(fmin((hertz - low) / (middle - low), (high - hertz) / (high - middle)), 0) * 2 /
                             (high - low));
        }
    }
}

struct ggml_tensor *spectrum_build(struct ggml_context *ctx, struct ggml_tensor *waves, struct ggml_tensor *bands,
                                   struct ggml_tensor *samples) {
    const int64_t n_frames = samples->ne[0] / HOP_SAMPLES;
    struct ggml_tensor *padded = ggml_pad_reflect_1d(ctx, samples, FRAME_SAMPLES / 2, FRAME_SAMPLES / 2 - HOP_SAMPLES);
    struct ggml_tensor *squares = ggml_sqr(ctx, ggml_conv_1d(ctx, waves, padded, HOP_SAMPLES, 0, 1));
    const size_t row = n_frames * sizeof(float);
    struct ggml_tensor *power = ggml_add(ctx, ggml_view_2d(ctx, squares, n_frames, N_FREQUENCIES, row, 0),
                                         ggml_view_2d(ctx, squares, n_frames, N_FREQUENCIES, row, N_FREQUENCIES * row));
    struct ggml_tensor *mels = ggml_clamp(ctx, ggml_conv_1d(ctx, bands, power, 1, 0, 1), 1e-10F, INFINITY);
    struct ggml_tensor *bels = ggml_scale(ctx, ggml_log(ctx, mels), (float)M_LOG10E);

    /* Nothing is quieter than 8 bels below the peak. */
    struct ggml_tensor *peak = ggml_pool_2d(ctx, bels, GGML_OP_POOL_MAX, (int)n_frames, (int)bands->ne[2], 1, 1, 0, 0);
    struct ggml_tensor *lowest = ggml_scale_bias(ctx, peak, 1, -8);
    return ggml_scale_bias(ctx, ggml_add(ctx, ggml_relu(ctx, ggml_sub(ctx, bels, lowest)), lowest), 0.25F, 1);
}
