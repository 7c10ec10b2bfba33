/* A graph as command buffers, which are recorded once and submitted for each compute. */
#pragma once

#include "vulkan/backend.h"

struct vulkan_plan;

struct vulkan_plan *vulkan_plan_new(struct vulkan_backend *backend, const struct ggml_cgraph *graph);
bool vulkan_plan_submit(struct vulkan_backend *backend, const struct vulkan_plan *plan);
void vulkan_plan_free(struct vulkan_backend *backend, struct vulkan_plan *plan);
