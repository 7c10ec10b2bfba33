/* The levels and grids that the IQ and FP4 types index. They are constants of the formats. */
#pragma once

#include <stdint.h>

/* Every table of levels has 16 entries, padded with zeros, so that it can serve as a vector shuffle's table. */
extern const int8_t iq4_levels[16];
extern const int8_t fp4_levels[16]; /* twice the E2M1 values, which makes them integers */
extern const int8_t iq3_s_levels[16];
extern const int8_t iq3_xxs_levels[16];
extern const int8_t iq2_levels[16];
extern const int8_t iq1_levels[16];

/* A grid entry names a level for each of 8 weights: weights 0 to 3 in the low nibbles of its bytes 0 to 3, and weights
 * 4 to 7 in the high nibbles. The IQ3 entries cover 4 weights, and their high nibbles are zero. */
extern const uint32_t iq1_grid[2048];
extern const uint32_t iq2_xxs_grid[256];
extern const uint32_t iq2_xs_grid[512];
extern const uint32_t iq2_s_grid[1024];
extern const uint32_t iq3_xxs_grid[256];
extern const uint32_t iq3_s_grid[512];

static inline unsigned grid_level_index(uint32_t entry, unsigned weight) {
    return entry >> (weight % 4 * 8 + weight / 4 * 4) & 0xf;
}
