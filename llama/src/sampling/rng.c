#include "sampling/rng.h"

#include <sys/random.h>
#include <time.h>
#include <unistd.h>

static uint32_t fresh_seed(void) {
    uint32_t seed;
    if (getentropy(&seed, sizeof seed) != 0) seed = (uint32_t)time(NULL);
    return seed % LLAMA_DEFAULT_SEED;
}

void rng_reset(struct rng *rng) {
    if (rng->fresh_seeds) rng->seed = fresh_seed();
    rng->state = (uint64_t)rng->stream << 32 | rng->seed;
}

struct rng rng_create(uint32_t seed, enum rng_stream stream) {
    struct rng rng = {.seed = seed, .stream = stream, .fresh_seeds = seed == LLAMA_DEFAULT_SEED};
    rng_reset(&rng);
    return rng;
}

/* SplitMix64, whose first outputs are well mixed even for neighbouring seeds. */
double rng_uniform(struct rng *rng) {
    uint64_t bits = rng->state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}
