/* Tensors and graphs as a worker is told of them. */
#pragma once

#include "remote/driver/peer.h"

struct wire_shape describe_shape(const struct ggml_tensor *tensor);

/* The graph's nodes that have work to do, and all that they read. Returns `*count` tensors to free. */
struct wire_tensor *describe_graph(const struct ggml_cgraph *graph, ggml_backend_dev_t device, size_t *count);

struct support_question {
    struct device_choice choice;
    struct wire_tensor tensors[MAX_QUESTION_TENSORS];
};

/* One node without its names and places, so that the same node of every layer makes the same bytes. */
struct bytes describe_question(struct support_question *question, const struct remote_device *device,
                               const struct ggml_tensor *node);
