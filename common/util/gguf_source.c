#include "util/gguf_source.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "util/folder.h"
#include "util/interrupt.h"

enum { COPY_SIZE = 1 << 20 };

static bool incomplete(const struct gguf_source *source) {
    return ggml_set_error(GGML_ERROR_INVALID, "%s: the file is incomplete", source->path);
}

bool gguf_source_open(struct gguf_source *source, const char *path) {
    struct stat status;
    *source = (struct gguf_source){.path = path, .stream = fopen(path, "rbe")};
    if (!source->stream || fstat(fileno(source->stream), &status) != 0) return path_error(path);
    source->gguf = gguf_init_from_file_ptr(source->stream, (struct gguf_init_params){.no_alloc = true});
    if (!source->gguf) return ggml_prefix_error("%s", path);
    for (int64_t id = 0; id < gguf_get_n_tensors(source->gguf); id++) {
        const size_t end = gguf_get_tensor_offset(source->gguf, id) + gguf_get_tensor_size(source->gguf, id);
        if (gguf_get_data_offset(source->gguf) + end > (size_t)status.st_size) return incomplete(source);
    }
    return true;
}

void gguf_source_close(struct gguf_source *source) {
    if (source->stream) fclose(source->stream);
    gguf_free(source->gguf);
}

bool gguf_source_check_whole(const struct gguf_source *source) {
    const int64_t id = gguf_find_key(source->gguf, "split.count");
    return id < 0 || gguf_get_val_u16(source->gguf, id) <= 1 ||
           ggml_set_error(GGML_ERROR_INVALID, "%s is one part of a model; join them with llama-gguf-split --merge",
                          source->path);
}

bool gguf_source_read(const struct gguf_source *source, int64_t tensor_id, size_t offset, size_t size, void *bytes) {
    if (interrupt_pending()) return ggml_set_error(GGML_ERROR_CANCELLED, "interrupted");
    offset += gguf_get_data_offset(source->gguf) + gguf_get_tensor_offset(source->gguf, tensor_id);
    if (fseeko(source->stream, (off_t)offset, SEEK_SET) == 0 && fread(bytes, 1, size, source->stream) == size)
        return true;
    return feof(source->stream) ? incomplete(source) : path_error(source->path);
}

bool gguf_source_copy(const struct gguf_source *source, int64_t tensor_id, struct gguf_output *output) {
    const size_t total = gguf_get_tensor_size(source->gguf, tensor_id);
    char *bytes = ggml_heap_alloc(GGML_MIN(total, COPY_SIZE), 1);
    bool ok = bytes != NULL;
    for (size_t done = 0; ok && done < total; done += COPY_SIZE) {
        const size_t size = GGML_MIN(total - done, COPY_SIZE);
        ok = gguf_source_read(source, tensor_id, done, size, bytes) && gguf_output_append(output, bytes, size);
    }
    free(bytes);
    return ok;
}

void gguf_source_declare(const struct gguf_source *source, int64_t tensor_id, struct gguf_context *gguf) {
    gguf_declare_tensor(gguf, gguf_get_tensor_name(source->gguf, tensor_id),
                        gguf_get_tensor_type(source->gguf, tensor_id), GGML_MAX_DIMS,
                        gguf_get_tensor_shape(source->gguf, tensor_id));
}
