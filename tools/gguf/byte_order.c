/* Converts a copy of the file in place. The library reads the header in whichever of the two is little-endian. */
#include <string.h>
#include <sys/mman.h>

#include "actions.h"
#include "util/folder.h"
#include "util/interrupt.h"
#include "util/staged_file.h"

struct walk {
    uint8_t *next, *end;
    bool from_big, failed; /* after a failure every number is zero */
};

/* Reverses the next number, and returns its value. */
static uint64_t swap_number(struct walk *walk, size_t size) {
    if (size > (size_t)(walk->end - walk->next)) walk->failed = true;
    if (walk->failed) return 0;
    uint8_t before[sizeof(uint64_t)];
    uint64_t number = 0;
    memcpy(before, walk->next, size);
    for (size_t i = 0; i < size; i++) walk->next[i] = before[size - 1 - i];
    memcpy(&number, walk->from_big ? walk->next : before, size);
    walk->next += size;
    return number;
}

static void swap_string(struct walk *walk) {
    const uint64_t size = swap_number(walk, 8);
    if (size > (size_t)(walk->end - walk->next)) walk->failed = true;
    if (!walk->failed) walk->next += size;
}

static void swap_value(struct walk *walk) {
    static const uint8_t sizes[GGUF_TYPE_COUNT] = {
        [GGUF_TYPE_UINT8] = 1,  [GGUF_TYPE_INT8] = 1,   [GGUF_TYPE_BOOL] = 1,    [GGUF_TYPE_UINT16] = 2,
        [GGUF_TYPE_INT16] = 2,  [GGUF_TYPE_UINT32] = 4, [GGUF_TYPE_INT32] = 4,   [GGUF_TYPE_FLOAT32] = 4,
        [GGUF_TYPE_UINT64] = 8, [GGUF_TYPE_INT64] = 8,  [GGUF_TYPE_FLOAT64] = 8,
    };
    uint64_t type = swap_number(walk, 4), count = 1;
    if (type == GGUF_TYPE_ARRAY) {
        type = swap_number(walk, 4);
        count = swap_number(walk, 8);
    }
    if (type >= GGUF_TYPE_COUNT || type == GGUF_TYPE_ARRAY) walk->failed = true;
    for (; !walk->failed && count > 0; count--) {
        if (type == GGUF_TYPE_STRING) {
            swap_string(walk);
        } else {
            swap_number(walk, sizes[type]);
        }
    }
}

static bool swap_header(struct walk walk) {
    walk.next += strlen(GGUF_MAGIC);
    swap_number(&walk, 4);
    uint64_t n_tensors = swap_number(&walk, 8), n_keys = swap_number(&walk, 8);
    for (; !walk.failed && n_keys > 0; n_keys--) {
        swap_string(&walk);
        swap_value(&walk);
    }
    for (; !walk.failed && n_tensors > 0; n_tensors--) {
        swap_string(&walk);
        for (uint64_t n_dims = swap_number(&walk, 4); !walk.failed && n_dims > 0; n_dims--) swap_number(&walk, 8);
        swap_number(&walk, 4);
        swap_number(&walk, 8);
    }
    return !walk.failed || ggml_set_error(GGML_ERROR_INVALID, "the header is incomplete or malformed");
}

static bool swap_tensors(uint8_t *bytes, size_t size, FILE *stream, bool wanted) {
    rewind(stream);
    struct gguf_context *gguf = gguf_init_from_file_ptr(stream, (struct gguf_init_params){.no_alloc = true});
    bool ok = gguf != NULL;
    for (int64_t id = 0; ok && id < gguf_get_n_tensors(gguf); id++) {
        const size_t start = gguf_get_data_offset(gguf) + gguf_get_tensor_offset(gguf, id);
        ok = start + gguf_get_tensor_size(gguf, id) <= size ||
             ggml_set_error(GGML_ERROR_INVALID, "the file is incomplete");
        if (interrupt_pending()) ok = ggml_set_error(GGML_ERROR_CANCELLED, "interrupted");
        if (ok && wanted)
            ggml_swap_byte_order(gguf_get_tensor_type(gguf, id), bytes + start, gguf_get_tensor_size(gguf, id));
    }
    gguf_free(gguf);
    return ok;
}

/* The file passes through little-endian even if it stays as it was, so that it is always checked. */
static bool convert(uint8_t *bytes, size_t size, FILE *stream, bool to_big) {
    const bool from_big = bytes[4] == 0 && bytes[5] == 0; /* the low half of the version */
    return (!from_big || swap_header((struct walk){bytes, bytes + size, .from_big = true})) &&
           swap_tensors(bytes, size, stream, from_big != to_big) &&
           (!to_big || swap_header((struct walk){bytes, bytes + size, .from_big = false}));
}

static bool copy_gguf(const char *path, struct staged_file *copy, size_t *size) {
    static char bytes[1 << 16];
    FILE *file = fopen(path, "rbe");
    if (!file) return path_error(path);
    bool ok = true;
    for (size_t got; ok && (got = fread(bytes, 1, sizeof bytes, file)) > 0; *size += got) {
        if (*size == 0 && (got < 8 || memcmp(bytes, GGUF_MAGIC, strlen(GGUF_MAGIC)) != 0)) break;
        ok = (fwrite(bytes, 1, got, copy->stream) == got && fflush(copy->stream) == 0) || path_error(copy->path);
        if (interrupt_pending()) ok = ggml_set_error(GGML_ERROR_CANCELLED, "interrupted");
    }
    if (ok && ferror(file)) ok = path_error(path);
    fclose(file);
    return ok && (*size > 0 || ggml_set_error(GGML_ERROR_INVALID, "%s: not a GGUF file", path));
}

bool write_in_byte_order(const char *input, const char *output, bool big_endian) {
    struct staged_file copy;
    size_t size = 0;
    if (!staged_file_open(&copy, output)) return false;
    bool ok = copy_gguf(input, &copy, &size);
    if (ok) {
        uint8_t *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(copy.stream), 0);
        ok = bytes == MAP_FAILED ? path_error(output)
                                 : convert(bytes, size, copy.stream, big_endian) || ggml_prefix_error("%s", input);
        if (bytes != MAP_FAILED) munmap(bytes, size);
    }
    return staged_file_close(&copy, ok);
}
