/* A backend: a stream of work on a device, and what its plans share. */
#pragma once

#include "cuda/device.h"
#include "cuda/launches.h"

enum { CUDA_MOST_MARKS = 64 }; /* that can be waited for apart */

struct cuda_backend {
    struct ggml_backend backend;
    struct cuda_device *device;
    cudaStream_t stream;
    struct gpu_fault *fault;      /* pinned, so that the host reads it without a copy */
    struct cuda_scratch *scratch; /* the largest so far; earlier plans hold on to theirs */
    struct cublasContext *blas;
    bool has_tried_blas;

    cudaEvent_t marks[CUDA_MOST_MARKS];
    uint64_t n_marks, n_marks_done;
    struct ggml_error held_error; /* of a mark, which had no way to report it */
};

ggml_backend_t cuda_backend_new(struct cuda_device *device);

static inline struct cuda_backend *cuda_backend_of(const struct gpu_lowering *lowering) {
    return gpu_context_of(lowering);
}
