/* Products of many tokens with a slab that was unpacked once. Types with the same arithmetic share them. */
#include "cpu/kernels/quantized_type.h"

#define DEFINE_SWEEPS(name, ...)                                                                                       \
    static const struct decoder name##_unpacked = {.arithmetic = &(name)};                                             \
    MULTIPLIER(name##_sweep_most, name##_unpacked, SWEEP_TOKENS)                                                       \
    MULTIPLIER(name##_sweep_2, name##_unpacked, 2)                                                                     \
    MULTIPLIER(name##_sweep_1, name##_unpacked, 1)                                                                     \
    const struct multiplier FOR_ISA(name##_sweeps)[] = {                                                               \
        {SWEEP_TOKENS, name##_sweep_most}, {2, name##_sweep_2}, {1, name##_sweep_1}};

ARITHMETICS(DEFINE_SWEEPS)
