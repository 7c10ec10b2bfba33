/* Statistics of a model's predictions against those of a base model. */
#pragma once

#include "calibration/scores.h"

/* Zero-initialise it. */
struct comparison {
    struct average surprise, base_surprise, added_surprise; /* negative log-probabilities of the text's tokens */
    struct average divergence, change, squared_change;      /* the change is that of those tokens' probabilities */
    struct average same_top;
    float *divergences, *changes; /* of each position, for percentiles */
    size_t divergences_capacity, changes_capacity;
};

bool comparison_add(struct comparison *comparison, const float *base, const float *logits, double normalizer,
                    int32_t n_vocab, int32_t next_token);

/* Sorts the positions' values. */
void comparison_print(struct comparison *comparison);
void comparison_free(struct comparison *comparison);
