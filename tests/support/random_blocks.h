/* Seeded random weights of any type that has a decoder. */
#pragma once

#include "support/test.h"

/* Fills `dst` with `n_values` values, which must be whole blocks. Every bit is random but for the scales, which are
 * chosen so that no weight exceeds 2 in magnitude and a block's largest is rarely under 1/8. Q8_0 includes -128. */
void test_random_blocks(struct test_rng *rng, enum ggml_type type, void *dst, int64_t n_values);
