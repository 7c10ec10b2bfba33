#include "model/weights.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "model/reading.h"

/* Kernels read floats in place, so a file that aligns its tensors less than this is copied. */
enum { MIN_MAPPED_ALIGNMENT = 8 };

/* Matrices are copied only while they leave an eighth of the RAM for everything else. */
enum { SPARE_RAM_DIVISOR = 8 };

bool weights_init(struct weights *weights, size_t max_tensors) {
    const struct ggml_init_params params = {.mem_size = (max_tensors + 1) * ggml_tensor_overhead(), .no_alloc = true};
    weights->matrices.ctx = ggml_init(params);
    weights->vectors.ctx = ggml_init(params);
    return weights->matrices.ctx && weights->vectors.ctx;
}

static void release_group(struct tensor_group *group) {
    ggml_backend_buffer_free(group->buffer);
    ggml_free(group->ctx);
}

void weights_release(struct weights *weights) {
    release_group(&weights->matrices);
    release_group(&weights->vectors);
    for (size_t i = 0; i < weights->n_mappings; i++) munmap(weights->mappings[i].address, weights->mappings[i].size);
    free(weights->mappings);
}

static bool fits_in_ram(struct ggml_context *matrices) {
    size_t available = 0, total = 0;
    ggml_backend_dev_memory(ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU), &available, &total);
    const size_t size = ggml_backend_alloc_ctx_tensors_from_buft_size(matrices, ggml_backend_cpu_buffer_type());
    return size <= total - total / SPARE_RAM_DIVISOR;
}

static bool can_map(const struct model_files *files) {
    for (size_t i = 0; i < files->count; i++) {
        if (gguf_get_alignment(files->items[i].gguf) < MIN_MAPPED_ALIGNMENT) return false;
    }
    return true;
}

static bool map_files(struct weights *weights, const struct model_files *files, bool read_ahead) {
    weights->mappings = ggml_heap_alloc(files->count, sizeof *weights->mappings);
    if (!weights->mappings) return false;
    for (const struct model_file *file = files->items; file < files->items + files->count; file++) {
        const int flags = MAP_SHARED | (read_ahead ? MAP_POPULATE : 0);
        void *address = mmap(NULL, file->size, PROT_READ, flags, fileno(file->stream), 0);
        if (address == MAP_FAILED) return ggml_set_error(GGML_ERROR_IO, "cannot map the file: %s", strerror(errno));
        weights->mappings[weights->n_mappings++] = (struct mapping){address, file->size};
    }
    return true;
}

static bool allocate(struct tensor_group *group, ggml_backend_buffer_type_t type) {
    if (!ggml_get_first_tensor(group->ctx)) return true;
    group->buffer = ggml_backend_alloc_ctx_tensors_from_buft(group->ctx, type);
    if (group->buffer) ggml_backend_buffer_set_usage(group->buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    return group->buffer != NULL;
}

static void lock(const void *address, size_t size) {
    if (size == 0 || mlock(address, size) == 0) return;
    ggml_log_line(GGML_LOG_LEVEL_WARN, "cannot lock %zu bytes of weights in RAM: %s", size, strerror(errno));
}

static void lock_all(const struct weights *weights) {
    const ggml_backend_buffer_t buffers[] = {weights->matrices.buffer, weights->vectors.buffer};
    for (size_t i = 0; i < GGML_COUNTOF(buffers); i++) {
        if (buffers[i]) lock(ggml_backend_buffer_get_base(buffers[i]), ggml_backend_buffer_get_size(buffers[i]));
    }
    for (size_t i = 0; i < weights->n_mappings; i++) lock(weights->mappings[i].address, weights->mappings[i].size);
}

bool weights_load(struct weights *weights, const struct model_files *files, struct weight_source *sources,
                  size_t n_sources, const struct llama_model_params *params) {
    const bool fits = fits_in_ram(weights->matrices.ctx);
    const bool mapped = params->use_mmap && can_map(files) && !(params->use_extra_bufts && fits);
    ggml_backend_buffer_type_t plain = ggml_backend_cpu_buffer_type();

    if (mapped) {
        if (!map_files(weights, files, fits && !ggml_is_numa())) return false;
        for (struct weight_source *source = sources; source < sources + n_sources; source++) {
            if (!source->is_matrix) continue;
            source->tensor->data = (char *)weights->mappings[source->file - files->items].address + source->offset;
            source->is_mapped = true;
        }
    } else if (!allocate(&weights->matrices, params->use_extra_bufts ? ggml_backend_cpu_packed_buffer_type() : plain)) {
        return false;
    }
    if (!allocate(&weights->vectors, plain) || !read_weights(sources, n_sources, params)) return false;
    if (params->use_mlock) lock_all(weights);
    return true;
}
