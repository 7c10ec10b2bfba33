/* What the suite asks of a device other than the CPU. */
#pragma once

#include "trial.h"

/* Computes the trial twice from one plan and checks the results. Returns false if the device lacks one of the ops, and
 * fails if it should have it. */
bool try_on_device(const struct trial *trial, ggml_backend_t backend);
