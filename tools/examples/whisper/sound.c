#include "sound.h"

#include "ggml.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PAUSE_SAMPLES = SAMPLE_RATE / 10 };

static long read_block(void *data, float **samples) {
    struct sound *sound = data;
    const int n_channels = sound->info.channels;
    const long n = (long)sf_readf_float(sound->file, sound->block, BLOCK_SAMPLES / n_channels);
    for (long i = 0; i < n; i++) {
        float sum = 0;
        for (int channel = 0; channel < n_channels; channel++) sum += sound->block[i * n_channels + channel];
        sound->block[i] = sum / (float)n_channels;
    }
    *samples = sound->block;
    return n;
}

bool sound_open(struct sound *sound, const char *path, long window_size) {
    if (!(sound->file = sf_open(path, SFM_READ, &sound->info)))
        return ggml_set_error(GGML_ERROR_INVALID, "%s: %s", path, sf_strerror(NULL));
    int error = 0;
    if (sound->info.samplerate != SAMPLE_RATE || sound->info.channels > 1)
        sound->resampler = src_callback_new(read_block, SRC_SINC_MEDIUM_QUALITY, 1, &error, sound);
    if (error) return ggml_set_error(GGML_ERROR_NO_MEMORY, "%s", src_strerror(error));
    sound->size = window_size;
    return (sound->window =
                ggml_heap_alloc(window_size + 1, sizeof(float))); /* one more shows whether the file goes on */
}

void sound_close(struct sound *sound) {
    free(sound->window);
    if (sound->resampler) src_delete(sound->resampler);
    if (sound->file) sf_close(sound->file);
}

static long quietest_moment(const struct sound *sound) {
    long best = sound->size;
    double least = INFINITY;
    for (long start = sound->size - sound->size / 6; start + PAUSE_SAMPLES <= sound->size; start += PAUSE_SAMPLES / 4) {
        double energy = 0;
        for (long i = start; i < start + PAUSE_SAMPLES; i++) energy += sound->window[i] * sound->window[i];
        if (energy < least) best = start + PAUSE_SAMPLES / 2;
        least = fmin(least, energy);
    }
    return best;
}

bool sound_advance(struct sound *sound) {
    sound->n_filled -= sound->n_given;
    memmove(sound->window, sound->window + sound->n_given, sound->n_filled * sizeof(float));
    float *rest = sound->window + sound->n_filled;
    const long room = sound->size + 1 - sound->n_filled;
    sound->n_filled +=
        sound->resampler ? src_callback_read(sound->resampler, (double)SAMPLE_RATE / sound->info.samplerate, room, rest)
                         : (long)sf_read_float(sound->file, rest, room);
    if (sf_error(sound->file)) return ggml_set_error(GGML_ERROR_IO, "%s", sf_strerror(sound->file));
    if (sound->resampler && src_error(sound->resampler))
        return ggml_set_error(GGML_ERROR_INVALID, "%s", src_strerror(src_error(sound->resampler)));
    sound->n_given = sound->n_filled > sound->size ? quietest_moment(sound) : sound->n_filled;
    return true;
}
