/* Totals of time and work by op, for ggml_cpu_profile_read. */
#pragma once

#include "cpu/step.h"

bool profile_is_enabled(void);
uint64_t profile_clock(void); /* nanoseconds */
void profile_add(const struct step *step, uint64_t nanoseconds);
