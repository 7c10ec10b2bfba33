/* Classifier-free guidance. */
#pragma once

#include <stddef.h>

/* Writes negative + scale * (positive - negative), where both rows are first made log-probabilities. */
void guidance_mix(const float *positive, const float *negative, float scale, float *mixed, size_t n_vocab);
