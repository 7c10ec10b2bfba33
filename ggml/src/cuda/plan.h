/* A graph's launches, ready to be queued. These functions need the device to be in use. */
#pragma once

#include "cuda/backend.h"

struct cuda_plan *cuda_plan_new(struct cuda_backend *backend, const struct ggml_cgraph *graph);
bool cuda_plan_run(struct cuda_backend *backend, struct cuda_plan *plan);

/* Both accept NULL. */
void cuda_plan_free(struct cuda_plan *plan);
void cuda_scratch_release(struct cuda_scratch *scratch);
