#pragma once

#include "fibers.h"

/* Runs once all lanes have arrived, with what each of them gave. */
typedef void warp_operation(void *const operands[SHIM_WARP]);

void meet_warp(warp_operation *operation, void *operands);
