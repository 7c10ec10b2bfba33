/* Runs a case on a backend. */
#pragma once

#include "case.h"

/* A case with its operands' values drawn, and the result that they should give. */
struct trial {
    struct op_case spec; /* with every size and type filled in */
    char label[96];
    int n_operands;
    void *bytes[MAX_OPERANDS]; /* in row order */
    struct array operands[MAX_OPERANDS];
    struct array expected;
};

/* `weights` stands in for ANY_WEIGHTS. */
void trial_init(struct trial *trial, const struct op_case *spec, enum ggml_type weights, uint64_t seed);
void trial_free(struct trial *trial);

/* Applies the case's formula to the operands as they now are. */
void trial_evaluate(const struct trial *trial, double *values);

/* The tensors and the graph of one run. */
struct run {
    struct ggml_context *ctx;
    ggml_backend_buffer_t buffers[MAX_OPERANDS];
    ggml_gallocr_t allocator;
    struct ggml_tensor *owners[MAX_OPERANDS];
    struct ggml_tensor *operands[MAX_OPERANDS]; /* the owners, or views of them in the case's layouts */
    struct ggml_tensor *result;
};

/* The first operand goes into a buffer of `first_type`. Memory that holds no value is filled with NaN. */
void run_init(struct run *run, const struct trial *trial, ggml_backend_t backend,
              ggml_backend_buffer_type_t first_type);
void run_write_operands(const struct run *run, const struct trial *trial);
void run_allocate(struct run *run, ggml_backend_t backend, struct ggml_cgraph *graph);
void run_free(struct run *run);

/* A tensor's values in row order, for the caller to free. */
double *read_values(const struct ggml_tensor *tensor);

/* Compares the gradient of each F32 operand with finite differences of the case's formula. */
void check_gradients(struct trial *trial, ggml_backend_t backend);

/* Fails unless the run's result has the expected shape and values. Integers and unrounded cases must be exact, whatever
 * the least tolerance. */
void check_result(const struct trial *trial, const struct ggml_tensor *result, const double *values,
                  double least_tolerance, const char *where);
