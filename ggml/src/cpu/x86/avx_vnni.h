/* AVX2 with the 256-bit VNNI instructions: see kernels/vector.h. */
#pragma once

#define NARROW_HALVES 0
#include "cpu/x86/vector_256.h"

enum { SWEEP_TOKENS = 6, INTEGER_ACCUMULATORS = 12, LONE_ACCUMULATORS = 8, WIDE_ZERO = 128 };

#define VNNI_PREFIX "%{vex%} "
#define VNNI_REGISTER "x"
#include "cpu/x86/vnni.h"
