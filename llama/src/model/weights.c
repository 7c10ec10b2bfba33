#include "model/weights.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "model/reading.h"
#include "runtime/devices.h"

/* Kernels read floats in place, so a file that aligns its tensors less than this is copied. */
enum { MIN_MAPPED_ALIGNMENT = 8 };

/* Matrices are copied only while they leave an eighth of the RAM for everything else. */
enum { SPARE_RAM_DIVISOR = 8 };

enum { PROBE_TENSORS = 4 };

static struct ggml_context *new_context(size_t n_tensors) {
    return ggml_init((struct ggml_init_params){.mem_size = (n_tensors + 1) * ggml_tensor_overhead(), .no_alloc = true});
}

bool weights_init(struct weights *weights, size_t max_tensors) {
    weights->matrices = new_context(max_tensors);
    weights->vectors = new_context(max_tensors);
    weights->copies = new_context(1);
    return weights->matrices && weights->vectors && weights->copies;
}

void weights_release(struct weights *weights) {
    residents_release(&weights->residents);
    ggml_free(weights->matrices);
    ggml_free(weights->vectors);
    ggml_free(weights->copies);
    for (size_t i = 0; i < weights->n_mappings; i++) {
        ggml_backend_buffer_free(weights->mappings[i].buffer);
        munmap(weights->mappings[i].address, weights->mappings[i].size);
    }
    free(weights->mappings);
}

static bool can_multiply(ggml_backend_dev_t device, struct ggml_tensor *matrix) {
    struct ggml_context *ctx = new_context(PROBE_TENSORS);
    if (!ctx) return false;
    struct ggml_tensor *x = ggml_new_tensor_1d(ctx, GGML_TYPE_F32, matrix->ne[0]);
    const struct ggml_tensor *product =
        ggml_is_matrix(matrix) ? ggml_mul_mat(ctx, matrix, x)
                               : ggml_mul_mat_id(ctx, matrix, x, ggml_new_tensor_1d(ctx, GGML_TYPE_I32, 1));
    const bool is_supported = ggml_backend_dev_supports_op(device, product);
    ggml_free(ctx);
    return is_supported;
}

void weight_source_move(struct weight_source *source, ggml_backend_dev_t device) {
    source->device = device && source->is_matrix && !can_multiply(device, source->tensor) ? NULL : device;
}

static bool is_host_matrix(const struct weight_source *source) {
    return source->is_matrix && !source->device && !source->type;
}

static bool fits_in_ram(const struct weight_source *sources, size_t n_sources) {
    size_t total = 0, size = 0;
    ggml_backend_dev_memory(ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU), NULL, &total);
    for (size_t i = 0; i < n_sources; i++) size += is_host_matrix(&sources[i]) ? ggml_nbytes(sources[i].tensor) : 0;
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
        ggml_backend_buffer_t buffer = ggml_backend_cpu_buffer_from_ptr(address, file->size);
        ggml_backend_buffer_set_usage(buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
        weights->mappings[weights->n_mappings++] = (struct mapping){address, file->size, buffer};
        if (!buffer) return false;
    }
    return true;
}

static ggml_backend_buffer_type_t type_for(const struct weight_source *source, bool repacks) {
    if (source->type) return source->type;
    if (!source->is_matrix || !repacks || source->is_only_looked_up) return device_plain_type(source->device);
    if (!source->device) return ggml_backend_cpu_packed_buffer_type();
    ggml_backend_buffer_type_t best = *ggml_backend_dev_get_extra_bufts(source->device);
    return best ? best : device_plain_type(source->device);
}

static bool place(struct weights *weights, const struct model_files *files, const struct weight_source *source,
                  bool repacks) {
    if (!source->is_mapped) return residents_add(&weights->residents, source->tensor, type_for(source, repacks));
    const struct mapping *mapping = &weights->mappings[source->file - files->items];
    return ggml_backend_tensor_alloc(mapping->buffer, source->tensor, (char *)mapping->address + source->offset) ==
           GGML_STATUS_SUCCESS;
}

static bool lock(const void *address, size_t size) {
    if (size == 0 || mlock(address, size) == 0) return true;
    ggml_log_line(GGML_LOG_LEVEL_WARN, "cannot lock %zu bytes of weights in RAM: %s", size, strerror(errno));
    return false;
}

static void lock_all(const struct weights *weights, const struct weight_source *sources, size_t n_sources) {
    bool is_locked = true;
    for (size_t i = 0; is_locked && i < weights->residents.n_buffers; i++) {
        ggml_backend_buffer_t buffer = weights->residents.buffers[i];
        is_locked = device_of(ggml_backend_buffer_get_type(buffer)) ||
                    lock(ggml_backend_buffer_get_base(buffer), ggml_backend_buffer_get_size(buffer));
    }
    for (size_t i = 0; is_locked && i < n_sources; i++)
        is_locked = !sources[i].is_mapped || lock(sources[i].tensor->data, ggml_nbytes(sources[i].tensor));
}

bool weights_load(struct weights *weights, const struct model_files *files, struct weight_source *sources,
                  size_t n_sources, const struct llama_model_params *params) {
    const bool fits = fits_in_ram(sources, n_sources), may_map = params->use_mmap && can_map(files);
    bool maps = false, reads_mapping = false, uses_devices = false;
    for (struct weight_source *source = sources; source < sources + n_sources; source++) {
        const bool gains_by_packing = params->use_extra_bufts && fits && !source->is_only_looked_up;
        source->is_mapped = may_map && is_host_matrix(source) && !gains_by_packing;
        maps |= source->is_mapped;
        reads_mapping |= source->is_mapped && !source->is_only_looked_up;
        uses_devices |= source->device != NULL;
    }
    if (maps && !map_files(weights, files, reads_mapping && fits && !uses_devices && !ggml_is_numa())) return false;
    for (size_t i = 0; i < n_sources; i++) {
        if (!place(weights, files, &sources[i], params->use_extra_bufts)) return false;
    }
    if (!residents_allocate(&weights->residents, GGML_BACKEND_BUFFER_USAGE_WEIGHTS))
        return ggml_prefix_error("weights");
    if (!read_weights(sources, n_sources, params) || !read_fingerprint(sources, n_sources, &weights->fingerprint))
        return false;
    if (params->use_mlock) lock_all(weights, sources, n_sources);
    return true;
}
