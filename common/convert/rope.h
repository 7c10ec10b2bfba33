/* A model's rotary positions: from its settings to keys and tables. */
#pragma once

#include <jansson.h>

#include "ggml.h"

struct model_config;

enum { MAX_ROPE_TABLES = 2 };

/* A tensor with a divisor for the frequency of each pair. */
struct rope_table {
    const char *name;
    float *divisors;
};

struct rope_config {
    uint32_t n_dims;
    double base;
    double yarn_factor;       /* 0 without YaRN */
    double magnitude;         /* of the rotated values, as the model has it */
    double implied_magnitude; /* what a runtime makes of the other keys */
    struct rope_table tables[MAX_ROPE_TABLES];
    size_t n_tables;
};

bool rope_read(struct model_config *config);
void rope_config_release(struct rope_config *rope);

/* Adds a table for `n_dims` to fill in. Returns NULL if memory runs out. */
float *rope_add_table(struct rope_config *rope, const char *name);

/* 1 + 0.1 * weight * ln(factor) under YaRN, and otherwise 1. */
double rope_yarn_gain(const struct rope_config *rope, double weight);
