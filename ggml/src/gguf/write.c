/* Serialising a context. Tensors always go end to end, whatever gaps they had in a file that was read. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gguf/store.h"

/* Bytes go to the file or to memory; with neither they are only counted. */
struct gguf_output {
    FILE *file;
    char *memory;
    size_t size;
    int error_number; /* of the first failed write */
};

static void put(struct gguf_output *output, const void *bytes, size_t size) {
    if (size == 0 || output->error_number) return;
    if (output->memory) memcpy(output->memory + output->size, bytes, size);
    if (output->file && fwrite(bytes, 1, size, output->file) != size) output->error_number = errno ? errno : EIO;
    output->size += size;
}

static bool check_output(const struct gguf_output *output) {
    return !output->error_number || ggml_set_error(GGML_ERROR_IO, "%s", strerror(output->error_number));
}

bool gguf_output_append(struct gguf_output *output, const void *bytes, size_t size) {
    put(output, bytes, size);
    return check_output(output);
}

static void put_u32(struct gguf_output *output, uint32_t number) { put(output, &number, sizeof number); }
static void put_u64(struct gguf_output *output, uint64_t number) { put(output, &number, sizeof number); }

static void put_string(struct gguf_output *output, const char *bytes, size_t size) {
    put_u64(output, size);
    put(output, bytes, size);
}

static void put_padding(struct gguf_output *output, size_t alignment) {
    static const char zeros[256];
    for (size_t left = GGML_PAD(output->size, alignment) - output->size, size; left > 0; left -= size) {
        size = GGML_MIN(left, sizeof zeros);
        put(output, zeros, size);
    }
}

static void put_entry(struct gguf_output *output, const struct gguf_entry *entry) {
    const struct gguf_value *value = &entry->value;
    put_string(output, entry->key.name, strlen(entry->key.name));
    if (value->is_array) put_u32(output, GGUF_TYPE_ARRAY);
    put_u32(output, value->type);
    if (value->is_array) put_u64(output, value->count);
    if (value->type != GGUF_TYPE_STRING) {
        put(output, value->bytes, value->count * gguf_number_size(value->type));
        return;
    }
    for (size_t i = 0; i < value->count; i++) {
        put_string(output, value->bytes + value->starts[i], gguf_string_size(value, i));
    }
}

static void put_metadata(struct gguf_output *output, const struct gguf_context *ctx) {
    put(output, GGUF_MAGIC, strlen(GGUF_MAGIC));
    put_u32(output, GGUF_VERSION);
    put_u64(output, ctx->tensors.count);
    put_u64(output, ctx->entries.count);
    for (size_t i = 0; i < ctx->entries.count; i++) put_entry(output, gguf_entry_at(ctx, i));

    for (size_t i = 0, offset = 0; i < ctx->tensors.count; i++) {
        const struct gguf_tensor *entry = gguf_tensor_at(ctx, i);
        const int n_dims = ggml_n_dims(&entry->tensor);
        put_string(output, entry->label.name, strlen(entry->label.name));
        put_u32(output, n_dims);
        put(output, entry->tensor.ne, n_dims * sizeof(int64_t));
        put_u32(output, entry->tensor.type);
        put_u64(output, offset);
        offset += GGML_PAD(entry->size, ctx->alignment);
    }
    put_padding(output, ctx->alignment);
}

size_t gguf_get_meta_size(const struct gguf_context *ctx) {
    struct gguf_output output = {0};
    if (gguf_check(ctx)) put_metadata(&output, ctx);
    return output.size;
}

void gguf_get_meta_data(const struct gguf_context *ctx, void *data) {
    if (gguf_check(ctx)) put_metadata(&(struct gguf_output){.memory = data}, ctx);
}

/* The copy reports failure only through the latest error, which a success must leave as it was. */
static bool fetch_from_buffer(const struct gguf_tensor *entry, void *copy) {
    const struct ggml_error earlier = *ggml_last_error();
    ggml_clear_error();
    ggml_backend_tensor_get(&entry->tensor, copy, 0, entry->size);
    if (ggml_last_error()->kind != GGML_ERROR_NONE) return false;
    ggml_set_error(earlier.kind, "%s", earlier.message);
    return true;
}

/* The source behind gguf_write_to_file: the data that the tensors were added with. */
static bool append_own_data(struct gguf_output *output, int64_t tensor_id, void *ctx) {
    const struct gguf_tensor *entry = gguf_tensor_at(ctx, tensor_id);
    if (entry->size > 0 && !entry->tensor.data) return ggml_set_error(GGML_ERROR_INVALID, "it has no data");
    if (!entry->tensor.buffer) return gguf_output_append(output, entry->tensor.data, entry->size);

    void *copy = ggml_heap_alloc(entry->size, 1);
    const bool ok = copy && fetch_from_buffer(entry, copy) && gguf_output_append(output, copy, entry->size);
    free(copy);
    return ok;
}

static bool write_stream(const struct gguf_context *ctx, FILE *file, gguf_tensor_source source, void *user_data) {
    struct gguf_output output = {.file = file};
    put_metadata(&output, ctx);
    for (size_t i = 0; source && !output.error_number && i < ctx->tensors.count; i++) {
        const struct gguf_tensor *entry = gguf_tensor_at(ctx, i);
        const size_t start = output.size;
        if (!source(&output, (int64_t)i, user_data)) return ggml_prefix_error("tensor '%s'", entry->label.name);
        if (!output.error_number && output.size - start != entry->size) {
            return ggml_set_error(GGML_ERROR_INVALID, "tensor '%s' got %zu bytes, not %zu", entry->label.name,
                                  output.size - start, entry->size);
        }
        put_padding(&output, ctx->alignment);
    }
    if (!output.error_number && fflush(file) != 0) output.error_number = errno ? errno : EIO;
    return check_output(&output);
}

bool gguf_write_to_file_ptr(const struct gguf_context *ctx, FILE *file, bool only_meta) {
    if (!file) return ggml_set_error(GGML_ERROR_INVALID, "the stream is NULL");
    return gguf_check(ctx) && write_stream(ctx, file, only_meta ? NULL : append_own_data, (void *)ctx);
}

static bool system_ok(bool ok) { return ok || ggml_set_error(GGML_ERROR_IO, "%s", strerror(errno)); }

static bool write_then_rename(const struct gguf_context *ctx, const char *temporary, const char *path,
                              gguf_tensor_source source, void *user_data) {
    struct stat existing;
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) {
        return ggml_set_error(GGML_ERROR_IO, "not a regular file");
    }
    FILE *file = fopen(temporary, "wbxe");
    if (!file) return system_ok(false);
    bool ok = write_stream(ctx, file, source, user_data) && system_ok(fsync(fileno(file)) == 0);
    const bool closed = fclose(file) == 0;
    ok = ok && system_ok(closed) && system_ok(rename(temporary, path) == 0);
    if (!ok) unlink(temporary);
    return ok;
}

bool gguf_write_from_source(const struct gguf_context *ctx, const char *fname, gguf_tensor_source source,
                            void *user_data) {
    if (!fname) return ggml_set_error(GGML_ERROR_INVALID, "the path is NULL");
    if (!gguf_check(ctx)) return false;
    char *temporary = ggml_heap_printf("%s.%d-%llx.part", fname, (int)getpid(), (long long)ggml_time_us());
    const bool ok = temporary && write_then_rename(ctx, temporary, fname, source, user_data);
    free(temporary);
    return ok || ggml_prefix_error("%s", fname);
}

bool gguf_write_to_file(const struct gguf_context *ctx, const char *fname, bool only_meta) {
    return gguf_write_from_source(ctx, fname, only_meta ? NULL : append_own_data, (void *)ctx);
}
