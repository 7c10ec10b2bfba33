/* One run of the quantizer: plan.c and budget.c choose the types, and transcode.c makes the bytes. */
#pragma once

#include "model/files.h"
#include "quantize/mixes.h"

struct planned_tensor {
    struct llama_quantized_tensor info;
    const struct model_file *file;
    size_t offset; /* in that file */
    enum role role;
    bool is_pinned;                       /* the caller chose its type */
    bool is_embedding;                    /* whatever else it is used for */
    const float *importance, *covariance; /* may be NULL */
};

struct quantize_job {
    const struct llama_model_quantize_params *params;
    const struct llama_quantize_extras *extras;
    struct model_files files;
    struct planned_tensor *tensors; /* in the order of the files */
    size_t n_tensors;
    uint64_t bytes_done, bytes_total;
};

bool plan_tensors(struct quantize_job *job);

/* Changes the planned types so that the tensors, each padded to `alignment`, take at most `budget` bytes. */
bool plan_fit_budget(struct quantize_job *job, int64_t budget, size_t alignment);

void plan_set_type(struct planned_tensor *tensor, enum ggml_type type);

/* Writes NULL if the list lacks the tensor. Fails unless it has `size` finite numbers for it. */
bool find_measurement(const struct llama_model_imatrix_data *list, const char *name, size_t size, const float **data);

/* Reads rows as floats, which must be finite. `stored` is scratch, of their size in the file. */
bool read_rows(const struct planned_tensor *tensor, int64_t first_row, int64_t n_rows, void *stored, float *values);

/* Appends a tensor in its new type. */
bool transcode_tensor(struct quantize_job *job, const struct planned_tensor *tensor, struct gguf_output *output);

static inline int64_t rows_of(const struct planned_tensor *tensor) {
    return tensor->info.shape[1] * tensor->info.shape[2] * tensor->info.shape[3];
}
