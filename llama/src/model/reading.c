#include "model/reading.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    ROW_GROUP = 64,              /* threads may set a packed tensor at once in multiples of this many rows */
    CHUNK_SIZE = 256 << 10,      /* a chunk stays in the cache between reading and repacking */
    DEVICE_CHUNK_SIZE = 4 << 20, /* each write to a device may cost a round trip */
    CHUNKS_PER_SPAN = 32, /* a thread's share at a time; long, so that threads seldom fault in the same huge page */
    MAX_READERS = 16,
};

struct reading {
    const struct llama_model_params *params;
    const struct weight_source *end;
    size_t total;

    pthread_mutex_t device_lock; /* a device need not take writes from several threads */

    pthread_mutex_t lock; /* guards the rest */
    const struct weight_source *next;
    size_t next_offset;
    size_t claimed;
    struct ggml_error error; /* the first of any thread */
};

/* Bytes of one tensor. */
struct span {
    const struct weight_source *source;
    size_t begin, end;
    float progress; /* before this span */
};

static size_t chunk_size(const struct weight_source *source) {
    const struct ggml_tensor *tensor = source->tensor;
    const bool groups_straddle_matrices = tensor->ne[2] > 1 && tensor->ne[1] % ROW_GROUP != 0;
    const size_t group_size = ROW_GROUP * tensor->nb[groups_straddle_matrices ? 2 : 1];
    return GGML_MAX((source->device ? DEVICE_CHUNK_SIZE : CHUNK_SIZE) / group_size, 1) * group_size;
}

static bool needs_reading(const struct reading *reading, const struct weight_source *source) {
    return !source->is_mapped || reading->params->check_tensors;
}

static bool claim(struct reading *reading, struct span *span) {
    pthread_mutex_lock(&reading->lock);
    while (reading->next < reading->end && !needs_reading(reading, reading->next)) reading->next++;
    const bool found = reading->next < reading->end && reading->error.kind == GGML_ERROR_NONE;
    if (found) {
        const struct ggml_tensor *tensor = reading->next->tensor;
        const size_t begin = reading->next_offset, size = ggml_nbytes(tensor);
        const size_t end = GGML_MIN(begin + CHUNKS_PER_SPAN * chunk_size(reading->next), size);
        *span = (struct span){reading->next, begin, end, (float)reading->claimed / (float)reading->total};
        reading->claimed += end - begin;
        reading->next_offset = end < size ? end : 0;
        if (end == size) reading->next++;
    }
    pthread_mutex_unlock(&reading->lock);
    return found;
}

static void record_failure(struct reading *reading) {
    pthread_mutex_lock(&reading->lock);
    if (reading->error.kind == GGML_ERROR_NONE) reading->error = *ggml_last_error();
    pthread_mutex_unlock(&reading->lock);
}

static bool read_at(const struct model_file *file, char *out, size_t size, size_t offset) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = pread(fileno(file->stream), out + done, size - done, (off_t)(offset + done));
        if (count == 0) return ggml_set_error(GGML_ERROR_INVALID, "the file is incomplete");
        if (count < 0 && errno != EINTR) return ggml_set_error(GGML_ERROR_IO, "cannot read: %s", strerror(errno));
        if (count > 0) done += count;
    }
    return true;
}

static bool check_finite(const struct ggml_tensor *tensor, const char *data, size_t size) {
    return ggml_validate_row_data(tensor->type, data, size) ||
           ggml_set_error(GGML_ERROR_INVALID, "tensor %s holds a value that is not finite", tensor->name);
}

static bool write_chunk(struct reading *reading, const struct weight_source *source, const char *data, size_t offset,
                        size_t size) {
    if (source->device) pthread_mutex_lock(&reading->device_lock);
    const bool written = tensor_write(source->tensor, data, offset, size);
    if (source->device) pthread_mutex_unlock(&reading->device_lock);
    return written;
}

struct chunk {
    char *data;
    size_t capacity;
};

static bool read_span(struct reading *reading, const struct span *span, struct chunk *chunk) {
    const struct weight_source *source = span->source;
    const size_t step = GGML_MIN(chunk_size(source), span->end - span->begin);
    if (!GGML_RESERVE(chunk->data, chunk->capacity, step)) return false;
    for (size_t offset = span->begin; offset < span->end; offset += step) {
        const size_t size = GGML_MIN(step, span->end - offset);
        if (!read_at(source->file, chunk->data, size, source->offset + offset)) return false;
        if (reading->params->check_tensors && !check_finite(source->tensor, chunk->data, size)) return false;
        if (!source->is_mapped && !write_chunk(reading, source, chunk->data, offset, size)) return false;
    }
    return true;
}

static bool report(const struct llama_model_params *params, float progress) {
    if (!params->progress_callback || params->progress_callback(progress, params->progress_callback_user_data)) {
        return true;
    }
    return ggml_set_error(GGML_ERROR_CANCELLED, "loading was cancelled");
}

static void read_spans(struct reading *reading, bool reports) {
    struct chunk chunk = {0};
    struct span span;
    while (claim(reading, &span)) {
        const bool proceed = !reports || report(reading->params, span.progress);
        if (!proceed || !read_span(reading, &span, &chunk)) record_failure(reading);
    }
    free(chunk.data);
}

static void *helper_main(void *reading) {
    read_spans(reading, false);
    return NULL;
}

bool read_weights(const struct weight_source *sources, size_t n_sources, const struct llama_model_params *params) {
    struct reading reading = {.params = params,
                              .end = sources + n_sources,
                              .device_lock = PTHREAD_MUTEX_INITIALIZER,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .next = sources};
    for (size_t i = 0; i < n_sources; i++) {
        if (needs_reading(&reading, &sources[i])) reading.total += ggml_nbytes(sources[i].tensor);
    }
    if (!report(params, 0.0f)) return false;

    /* The calling thread reads too, so a helper that cannot start only costs time. */
    pthread_t helpers[MAX_READERS];
    const int wanted = GGML_MIN(ggml_cpu_default_threads(), MAX_READERS) - 1;
    int n_helpers = 0;
    while (n_helpers < wanted && pthread_create(&helpers[n_helpers], NULL, helper_main, &reading) == 0) n_helpers++;
    read_spans(&reading, true);
    for (int i = 0; i < n_helpers; i++) pthread_join(helpers[i], NULL);
    pthread_mutex_destroy(&reading.lock);
    pthread_mutex_destroy(&reading.device_lock);

    if (reading.error.kind != GGML_ERROR_NONE) return ggml_set_error(reading.error.kind, "%s", reading.error.message);
    return report(params, 1.0f);
}

bool read_fingerprint(const struct weight_source *sources, size_t n_sources, uint32_t *fingerprint) {
    struct chunk row = {0};
    bool ok = true;
    for (const struct weight_source *source = sources; ok && source < sources + n_sources; source++) {
        if (source->is_copy) continue;
        const size_t size = source->tensor->nb[1], offset = ggml_nrows(source->tensor) / 2 * size;
        ok = GGML_RESERVE(row.data, row.capacity, size) &&
             read_at(source->file, row.data, size, source->offset + offset);
        if (ok) *fingerprint += crc32_z(0, (const uint8_t *)row.data, size);
    }
    free(row.data);
    return ok;
}
