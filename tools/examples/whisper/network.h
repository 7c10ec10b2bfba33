/* Whisper's encoder and decoder. */
#pragma once

#include "checkpoint.h"

enum { MAX_LAYERS = 64 };

/* Keys or values: {head size, positions, heads} */
struct memory {
    struct ggml_tensor *keys, *values;
};

/* Zero-initialise it, and close it also after a failure to open. */
struct whisper {
    struct checkpoint model;
    int64_t head_size, n_heads, n_encoder_layers, n_decoder_layers, max_tokens;

    struct ggml_context *state;
    ggml_backend_buffer_t state_buffer;
    struct ggml_tensor *samples, *waves, *bands;
    struct memory heard[MAX_LAYERS], said[MAX_LAYERS]; /* what each layer of the decoder attends to */
};

bool whisper_open(struct whisper *whisper, const char *folder, int n_threads);
void whisper_close(struct whisper *whisper);

/* Encodes at most a window of samples, which has the size of `whisper->samples`. */
bool whisper_listen(struct whisper *whisper, const float *samples, size_t count);

/* Takes the token at `position`. Returns the logits for the next, or with `needs_logits` false only something that is
 * not NULL. They last until the next call. */
struct ggml_tensor *whisper_decode(struct whisper *whisper, int32_t token, int position, bool needs_logits);
