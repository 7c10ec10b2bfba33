/* The growing compute buffer behind ggml_gallocr, which the scheduler shares among its plans. */
#pragma once

#include "backend/memory_plan.h"

struct ggml_gallocr {
    ggml_backend_buffer_type_t type;
    ggml_backend_buffer_t buffer; /* once there, its address stays: that is how tensors placed earlier are recognised */
};

/* Plans the graph and grows the buffer to fit. A failure leaves the buffer as it was. */
bool gallocr_plan(ggml_gallocr_t galloc, const struct ggml_cgraph *graph, struct memory_plan *plan);
