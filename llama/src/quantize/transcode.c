/* Streams a tensor from its old type to its new one, in bands of rows that threads share. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "quantize/job.h"

enum { TASK_WEIGHTS = 1 << 16, TASK_ROW_MULTIPLE = 16, TASKS_PER_THREAD = 16, COPY_SIZE = 1 << 20 };

/* Feedback trades a larger error in each weight for a smaller one in products with the calibration's inputs. With much
 * less damping, that harms other kinds of text. */
#define DAMPING 0.4F

struct band {
    const struct planned_tensor *tensor;
    const float *importance, *feedback;
    int64_t first_row, n_rows, task_rows;
    char *blocks;
    _Atomic int64_t next_row;
};

struct worker {
    struct band *band;
    pthread_t thread;
    void *stored;
    float *values;
    int64_t failed_row; /* the start of the task that failed, or INT64_MAX */
    struct ggml_error error;
};

static bool read_bytes(const struct planned_tensor *tensor, size_t offset, size_t size, char *bytes) {
    for (ssize_t got; size > 0; offset += got, bytes += got, size -= got) {
        got = pread(fileno(tensor->file->stream), bytes, size, (off_t)(tensor->offset + offset));
        if (got > 0) continue;
        return ggml_set_error(GGML_ERROR_IO, "%s: %s", tensor->file->path,
                              got ? strerror(errno) : "the file is incomplete");
    }
    return true;
}

bool read_rows(const struct planned_tensor *tensor, int64_t first_row, int64_t n_rows, void *stored, float *values) {
    const int64_t width = tensor->info.shape[0];
    const size_t row_size = ggml_row_size(tensor->info.old_type, width);
    if (!read_bytes(tensor, first_row * row_size, n_rows * row_size, stored)) return false;
    ggml_get_type_traits(tensor->info.old_type)->to_float(stored, values, n_rows * width);
    const float limit = tensor->info.new_type == GGML_TYPE_F16 ? 65520 : INFINITY;
    for (int64_t i = 0; i < n_rows * width; i++) {
        if (fabsf(values[i]) < limit) continue;
        return ggml_set_error(GGML_ERROR_INVALID, "row %" PRId64 ", column %" PRId64 " is %s", first_row + i / width,
                              i % width,
                              isnan(values[i])   ? "NaN"
                              : isinf(values[i]) ? "infinite"
                                                 : "too large for F16");
    }
    return true;
}

static bool run_task(const struct worker *worker, int64_t row) {
    const struct band *band = worker->band;
    const struct llama_quantized_tensor *info = &band->tensor->info;
    const int64_t n_rows = GGML_MIN(band->task_rows, band->n_rows - row);
    char *blocks = band->blocks + row * ggml_row_size(info->new_type, info->shape[0]);
    if (info->new_type == info->old_type)
        return read_rows(band->tensor, band->first_row + row, n_rows, blocks, worker->values);
    return read_rows(band->tensor, band->first_row + row, n_rows, worker->stored, worker->values) &&
           ggml_quantize_rows(info->new_type, worker->values, blocks, n_rows, info->shape[0], band->importance,
                              band->feedback);
}

static void *work(void *argument) {
    struct worker *worker = argument;
    struct band *band = worker->band;
    for (int64_t row; (row = atomic_fetch_add(&band->next_row, band->task_rows)) < band->n_rows;) {
        if (run_task(worker, row)) continue;
        worker->failed_row = row;
        worker->error = *ggml_last_error();
        break;
    }
    return NULL;
}

/* A thread that fails to start leaves its share to the others. The error is that of the earliest row. */
static bool run_band(struct band *band, struct worker *workers, int n_workers) {
    band->next_row = 0;
    int n_started = 1;
    while (n_started < n_workers && n_started * band->task_rows < band->n_rows &&
           pthread_create(&workers[n_started].thread, NULL, work, &workers[n_started]) == 0) {
        n_started++;
    }
    work(workers);
    const struct worker *earliest = workers;
    for (int i = 1; i < n_started; i++) {
        pthread_join(workers[i].thread, NULL);
        if (workers[i].failed_row < earliest->failed_row) earliest = &workers[i];
    }
    return earliest->failed_row == INT64_MAX || ggml_set_error(earliest->error.kind, "%s", earliest->error.message);
}

static bool advance(struct quantize_job *job, size_t n_bytes) {
    const struct llama_quantize_extras *extras = job->extras;
    job->bytes_done += n_bytes;
    return !extras->on_progress || extras->on_progress(job->bytes_done, job->bytes_total, extras->user_data) ||
           ggml_set_error(GGML_ERROR_CANCELLED, "cancelled");
}

/* A band stays within one expert, which has importances of its own. */
static bool run_bands(struct quantize_job *job, struct band *band, int64_t band_rows, struct worker *workers,
                      int n_workers, struct gguf_output *output) {
    const struct planned_tensor *tensor = band->tensor;
    const int64_t width = tensor->info.shape[0], height = tensor->info.shape[1];
    for (band->first_row = 0; band->first_row < rows_of(tensor); band->first_row += band->n_rows) {
        band->n_rows = GGML_MIN(band_rows, height - band->first_row % height);
        band->importance = tensor->importance ? tensor->importance + band->first_row / height * width : NULL;
        if (!run_band(band, workers, n_workers) ||
            !gguf_output_append(output, band->blocks, band->n_rows * ggml_row_size(tensor->info.new_type, width)) ||
            !advance(job, band->n_rows * ggml_row_size(tensor->info.old_type, width))) {
            return false;
        }
    }
    return true;
}

static bool encode_tensor(struct quantize_job *job, const struct planned_tensor *tensor, const float *feedback,
                          struct gguf_output *output) {
    const int64_t width = tensor->info.shape[0], height = tensor->info.shape[1];
    const int64_t task_rows = GGML_MIN(height, GGML_PAD(GGML_CEIL_DIV(TASK_WEIGHTS, width), TASK_ROW_MULTIPLE));
    const int n_threads = job->params->nthread > 0 ? job->params->nthread : ggml_cpu_default_threads();
    const int n_workers = (int)GGML_MIN(GGML_MIN(n_threads, GGML_MAX_N_THREADS), GGML_CEIL_DIV(height, task_rows));
    const int64_t band_rows = GGML_MIN(height, task_rows * n_workers * TASKS_PER_THREAD);

    struct band band = {.tensor = tensor, .feedback = feedback, .task_rows = task_rows};
    band.blocks = ggml_heap_alloc(band_rows, ggml_row_size(tensor->info.new_type, width));
    struct worker *workers = ggml_heap_alloc(n_workers, sizeof *workers);
    bool ok = band.blocks && workers;
    for (int i = 0; ok && i < n_workers; i++) {
        workers[i] = (struct worker){.band = &band, .failed_row = INT64_MAX};
        workers[i].stored = ggml_heap_alloc(task_rows, ggml_row_size(tensor->info.old_type, width));
        workers[i].values = ggml_heap_alloc(task_rows, width * sizeof(float));
        ok = workers[i].stored && workers[i].values;
    }
    ok = ok && run_bands(job, &band, band_rows, workers, n_workers, output);
    for (int i = 0; workers && i < n_workers; i++) {
        free(workers[i].stored);
        free(workers[i].values);
    }
    free(workers);
    free(band.blocks);
    return ok;
}

static bool copy_tensor(struct quantize_job *job, const struct planned_tensor *tensor, struct gguf_output *output) {
    char *bytes = ggml_heap_alloc(GGML_MIN(COPY_SIZE, tensor->info.old_size), 1);
    bool ok = bytes != NULL;
    for (size_t done = 0; ok && done < tensor->info.old_size; done += COPY_SIZE) {
        const size_t size = GGML_MIN(COPY_SIZE, tensor->info.old_size - done);
        ok = read_bytes(tensor, done, size, bytes) && gguf_output_append(output, bytes, size) && advance(job, size);
    }
    free(bytes);
    return ok;
}

bool transcode_tensor(struct quantize_job *job, const struct planned_tensor *tensor, struct gguf_output *output) {
    const struct llama_quantized_tensor *info = &tensor->info;
    if (job->params->only_copy || info->old_size == 0 || !ggml_get_type_traits(info->old_type)->to_float) {
        return copy_tensor(job, tensor, output);
    }
    if (!tensor->covariance || !ggml_is_quantized(info->new_type)) return encode_tensor(job, tensor, NULL, output);

    const int64_t width = info->shape[0];
    float *feedback = ggml_heap_copy(tensor->covariance, width * GGML_MIN(width, GGML_COVARIANCE_SPAN) * sizeof(float));
    const bool ok = feedback && ggml_quantize_prepare_feedback(feedback, width, DAMPING) &&
                    encode_tensor(job, tensor, feedback, output);
    free(feedback);
    return ok;
}
