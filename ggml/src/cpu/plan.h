/* A graph as a list of steps, worked out once and replayed. */
#pragma once

#include "ggml.h"

struct cpu_plan;

/* Returns NULL if the CPU cannot compute a node. Release the plan with free(). */
struct cpu_plan *cpu_plan_create(const struct ggml_cgraph *graph);

/* `settings->threadpool` is not NULL. */
enum ggml_status cpu_plan_compute(const struct cpu_plan *plan, const struct ggml_cplan *settings);
