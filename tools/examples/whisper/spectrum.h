/* Whisper's log-mel spectrogram. The Fourier transform is a convolution, and the mel scale another. */
#pragma once

#include "ggml.h"

enum { FRAME_SAMPLES = 400, HOP_SAMPLES = 160, N_FREQUENCIES = FRAME_SAMPLES / 2 + 1 };

/* Fills `waves` {FRAME_SAMPLES, 1, 2 * N_FREQUENCIES} and `bands` {1, N_FREQUENCIES, n_mels}. */
void spectrum_fill_filters(struct ggml_tensor *waves, struct ggml_tensor *bands);

/* Returns {samples / HOP_SAMPLES, n_mels}. */
struct ggml_tensor *spectrum_build(struct ggml_context *ctx, struct ggml_tensor *waves, struct ggml_tensor *bands,
                                   struct ggml_tensor *samples);
