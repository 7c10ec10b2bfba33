/* Sound files of any length, as windows of one channel at Whisper's rate. */
#pragma once

#include <samplerate.h>
#include <sndfile.h>
#include <stdbool.h>

enum { SAMPLE_RATE = 16000, BLOCK_SAMPLES = 4096 };

/* Zero-initialise it, and close it also after a failure to open. */
struct sound {
    SNDFILE *file;
    SF_INFO info;
    SRC_STATE *resampler;
    float block[BLOCK_SAMPLES];
    float *window;
    long size, n_filled, n_given;
};

bool sound_open(struct sound *sound, const char *path, long window_size);
void sound_close(struct sound *sound);

/* Moves on to the next `n_given` samples, at the start of `window`; none at the end of the file. A window that is not
 * the last ends at the quietest moment of its last sixth, so that it rarely cuts a word. */
bool sound_advance(struct sound *sound);
