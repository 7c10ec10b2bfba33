/* Seeded random numbers, the same on every platform. */
#pragma once

#include "llama.h"

/* Samplers in a chain get the same seed. Separate streams keep one's coin from foretelling another's draw. */
enum rng_stream { RNG_STREAM_DRAW, RNG_STREAM_XTC };

struct rng {
    uint64_t state;
    uint32_t seed;
    enum rng_stream stream;
    bool fresh_seeds;
};

struct rng rng_create(uint32_t seed, enum rng_stream stream);
void rng_reset(struct rng *rng);

/* Uniform in [0, 1). */
double rng_uniform(struct rng *rng);
