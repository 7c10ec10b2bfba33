/* Parsing a file. Nothing in it is trusted: every count is held against the bytes that remain. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "gguf/input.h"
#include "gguf/store.h"

struct header {
    uint32_t version;
    uint64_t n_tensors, n_keys;
};

static bool read_magic(struct gguf_input *input) {
    char magic[sizeof GGUF_MAGIC - 1];
    const size_t size = GGML_MIN(sizeof magic, input->size - input->position);
    if (!gguf_input_read(input, magic, size)) return false;
    return memcmp(magic, GGUF_MAGIC, size) == 0 || ggml_set_error(GGML_ERROR_INVALID, "not a GGUF file");
}

static bool check_version(uint32_t version) {
    if (version == 2 || version == GGUF_VERSION) return true;
    if (version != 0 && version % 0x10000 == 0) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "the file is big-endian; only little-endian GGUF is supported");
    }
    return ggml_set_error(GGML_ERROR_UNSUPPORTED, "GGUF version %u is not supported, only versions 2 and 3", version);
}

static bool read_header(struct gguf_input *input, struct header *header) {
    if (!read_magic(input) || !GGUF_READ(input, header->version) || !check_version(header->version) ||
        !GGUF_READ(input, header->n_tensors) || !GGUF_READ(input, header->n_keys)) {
        return false;
    }
    if (header->n_tensors <= GGUF_MAX_TENSORS && header->n_keys <= GGUF_MAX_KEYS) return true;
    return ggml_set_error(GGML_ERROR_LIMIT,
                          "the file claims %" PRIu64 " tensors and %" PRIu64 " keys; the limits are %d and %d",
                          header->n_tensors, header->n_keys, GGUF_MAX_TENSORS, GGUF_MAX_KEYS);
}

static bool read_strings(struct gguf_input *input, struct gguf_value *value) {
    size_t capacity = 0;
    value->starts = ggml_heap_alloc(value->count + 1, sizeof(size_t));
    if (!value->starts || !GGML_RESERVE(value->bytes, capacity, 1)) return false;
    for (size_t i = 0; i < value->count; i++) {
        const size_t start = value->starts[i];
        uint64_t size;
        if (!GGUF_READ(input, size) || !gguf_input_expect(input, size, 1) || !gguf_check_value_size(start + size, 1) ||
            !GGML_RESERVE(value->bytes, capacity, start + size + 1) ||
            !gguf_input_read(input, value->bytes + start, size)) {
            return false;
        }
        value->bytes[start + size] = '\0';
        value->starts[i + 1] = start + size + 1;
    }
    return true;
}

static bool read_value(struct gguf_input *input, struct gguf_value *value) {
    uint32_t type;
    uint64_t count = 1;
    if (!GGUF_READ(input, type)) return false;
    value->is_array = type == GGUF_TYPE_ARRAY;
    if (value->is_array && (!GGUF_READ(input, type) || !GGUF_READ(input, count))) return false;
    if (type == GGUF_TYPE_ARRAY) return ggml_set_error(GGML_ERROR_UNSUPPORTED, "arrays of arrays are not supported");
    if (type >= GGUF_TYPE_COUNT) return ggml_set_error(GGML_ERROR_INVALID, "unknown value type %u", type);

    const size_t least_size = type == GGUF_TYPE_STRING ? sizeof(uint64_t) : gguf_number_size(type);
    if (!gguf_input_expect(input, count, least_size) || !gguf_check_value_size(count, least_size)) return false;
    value->type = type;
    value->count = count;
    if (type == GGUF_TYPE_STRING) return read_strings(input, value);
    value->bytes = ggml_heap_alloc(count, least_size);
    return value->bytes && gguf_input_read(input, value->bytes, count * least_size);
}

static char *read_name(struct gguf_input *input) {
    uint64_t size;
    if (!GGUF_READ(input, size) || !gguf_input_expect(input, size, 1)) return NULL;
    if (size > GGUF_MAX_KEY_SIZE) {
        ggml_set_error(GGML_ERROR_LIMIT, "the name is longer than the limit of %d bytes", GGUF_MAX_KEY_SIZE);
        return NULL;
    }
    char *name = ggml_heap_alloc(size + 1, 1);
    if (name && gguf_input_read(input, name, size)) {
        if (strlen(name) == size) return name;
        ggml_set_error(GGML_ERROR_INVALID, "the name holds a NUL byte");
    }
    free(name);
    return NULL;
}

static bool read_entry(struct gguf_input *input, struct gguf_context *ctx, const char *key) {
    struct gguf_value value = {0};
    const bool ok = read_value(input, &value) && gguf_store_entry(ctx, key, &value);
    gguf_value_free(&value);
    return ok;
}

static bool read_tensor_info(struct gguf_input *input, struct gguf_context *ctx, const char *name) {
    uint32_t n_dims, type;
    int64_t ne[GGML_MAX_DIMS];
    uint64_t offset;
    if (!GGUF_READ(input, n_dims) || !gguf_input_read(input, ne, GGML_MIN(n_dims, GGML_MAX_DIMS) * sizeof *ne) ||
        !GGUF_READ(input, type) || !GGUF_READ(input, offset)) {
        return false;
    }
    struct gguf_tensor *entry = gguf_store_tensor(ctx, name, type, (int)n_dims, ne);
    if (!entry) return false;
    if (offset % ctx->alignment != 0 || offset > SIZE_MAX / 4) {
        return ggml_set_error(GGML_ERROR_INVALID, "offset %" PRIu64 " is impossible with an alignment of %zu", offset,
                              ctx->alignment);
    }
    entry->offset = offset;
    return true;
}

typedef bool item_reader(struct gguf_input *input, struct gguf_context *ctx, const char *name);

static bool read_items(struct gguf_input *input, struct gguf_context *ctx, const char *kind, uint64_t count,
                       item_reader *read_item) {
    for (uint64_t i = 0; i < count; i++) {
        char *name = read_name(input);
        if (!name) return ggml_prefix_error("%s number %" PRIu64, kind, i);
        const bool ok = read_item(input, ctx, name) || ggml_prefix_error("%s '%.100s'", kind, name);
        free(name);
        if (!ok) return false;
    }
    return true;
}

static int compare_placement(const void *left, const void *right) {
    const struct gguf_tensor *a = *(const void *const *)left, *b = *(const void *const *)right;
    if (a->offset != b->offset) return a->offset < b->offset ? -1 : 1;
    return (a->size > b->size) - (a->size < b->size);
}

/* Overlapping tensors would let a small file claim any amount of memory. */
static bool find_data_size(const struct gguf_context *ctx, uint64_t *size) {
    const void **sorted = ggml_heap_copy(ctx->tensors.items, ctx->tensors.count * sizeof(void *));
    if (!sorted) return false;
    qsort(sorted, ctx->tensors.count, sizeof *sorted, compare_placement);
    bool ok = true;
    for (size_t i = 0; ok && i < ctx->tensors.count; i++) {
        const struct gguf_tensor *entry = sorted[i];
        ok = entry->offset >= *size ||
             ggml_set_error(GGML_ERROR_INVALID, "tensor '%s' overlaps another", entry->label.name);
        *size = entry->offset + entry->size;
    }
    free(sorted);
    return ok;
}

static bool check_data_present(const struct gguf_input *input, const struct gguf_context *ctx, bool wanted) {
    uint64_t data_size = 0;
    if (ctx->tensors.count == 0) return true;
    if (!find_data_size(ctx, &data_size)) return false;
    const uint64_t end = ctx->data_offset + data_size;
    if (end <= input->size || (!wanted && input->size == ctx->data_offset)) return true;
    return ggml_set_error(GGML_ERROR_INVALID, "the file is incomplete: it has %" PRIu64 " of %" PRIu64 " bytes",
                          input->size, end);
}

static struct ggml_context *make_tensors(struct gguf_input *input, const struct gguf_context *ctx, bool no_alloc) {
    size_t mem_size = ctx->tensors.count * ggml_tensor_overhead();
    for (size_t i = 0; !no_alloc && i < ctx->tensors.count; i++) {
        mem_size += GGML_PAD(gguf_tensor_at(ctx, i)->size, GGML_MEM_ALIGN);
    }
    struct ggml_context *tensors = ggml_init((struct ggml_init_params){.mem_size = mem_size, .no_alloc = no_alloc});
    for (size_t i = 0; tensors && i < ctx->tensors.count; i++) {
        const struct gguf_tensor *entry = gguf_tensor_at(ctx, i);
        struct ggml_tensor *tensor = ggml_new_tensor(tensors, entry->tensor.type, GGML_MAX_DIMS, entry->tensor.ne);
        if (!tensor || !(no_alloc || (gguf_input_seek(input, ctx->data_offset + entry->offset) &&
                                      gguf_input_read(input, tensor->data, entry->size)))) {
            ggml_prefix_error("tensor '%s'", entry->label.name);
            ggml_free(tensors);
            return NULL;
        }
        ggml_set_name(tensor, entry->label.name);
    }
    return tensors;
}

static bool read_file(struct gguf_input *input, struct gguf_context *ctx, struct gguf_init_params params) {
    const uint64_t start = input->position;
    struct header header = {0};
    if (!read_header(input, &header) || !read_items(input, ctx, "key", header.n_keys, read_entry) ||
        !read_items(input, ctx, "tensor", header.n_tensors, read_tensor_info)) {
        return false;
    }
    ctx->version = header.version;
    ctx->data_offset = start + GGML_PAD(input->position - start, (uint64_t)ctx->alignment);
    if (!check_data_present(input, ctx, params.ctx && !params.no_alloc)) return false;
    if (params.ctx) *params.ctx = make_tensors(input, ctx, params.no_alloc);
    return !params.ctx || *params.ctx;
}

struct gguf_context *gguf_init_from_file_ptr(FILE *file, struct gguf_init_params params) {
    struct gguf_input input;
    if (params.ctx) *params.ctx = NULL;
    struct gguf_context *ctx = gguf_input_open(&input, file) ? gguf_init_empty() : NULL;
    if (ctx && read_file(&input, ctx, params)) return ctx;
    gguf_free(ctx);
    return NULL;
}

struct gguf_context *gguf_init_from_file(const char *fname, struct gguf_init_params params) {
    if (params.ctx) *params.ctx = NULL;
    const char *path = fname ? fname : "";
    FILE *file = fopen(path, "rbe");
    if (!file) {
        ggml_set_error(GGML_ERROR_IO, "%s: %s", path, strerror(errno));
        return NULL;
    }
    struct gguf_context *ctx = gguf_init_from_file_ptr(file, params);
    fclose(file);
    if (!ctx) ggml_prefix_error("%s", path);
    return ctx;
}
