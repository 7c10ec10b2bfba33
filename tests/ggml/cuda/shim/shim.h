/* A CUDA runtime for tests, which runs kernels on the CPU.
 *
 * It has a device for each entry of CUDA_SHIM_DEVICES, such as "90,75:64": a compute capability, and optionally the MiB
 * of its memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Counts of calls that were not recorded into a graph. */
extern struct shim_counts { size_t kernels, overlapping_kernels, graphs, blas_products; } shim_counts;

/* Makes cublasCreate fail. */
extern bool shim_refuses_blas;
