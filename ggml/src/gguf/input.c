#include "gguf/input.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

bool gguf_input_open(struct gguf_input *input, FILE *file) {
    if (!file) return ggml_set_error(GGML_ERROR_INVALID, "the stream is NULL");
    const off_t start = ftello(file);
    const off_t end = start >= 0 && fseeko(file, 0, SEEK_END) == 0 ? ftello(file) : -1;
    if (end < 0) return ggml_set_error(GGML_ERROR_IO, "not a regular file: %s", strerror(errno));
    *input = (struct gguf_input){.file = file, .size = GGML_MAX(start, end)};
    return gguf_input_seek(input, start);
}

bool gguf_input_seek(struct gguf_input *input, uint64_t position) {
    input->position = position;
    return fseeko(input->file, (off_t)position, SEEK_SET) == 0 || ggml_set_error(GGML_ERROR_IO, "%s", strerror(errno));
}

bool gguf_input_expect(const struct gguf_input *input, uint64_t count, size_t item_size) {
    uint64_t needed;
    if (!__builtin_mul_overflow(count, item_size, &needed) && needed <= input->size - input->position) return true;
    return ggml_set_error(GGML_ERROR_INVALID, "the file is incomplete: it ends after %" PRIu64 " bytes", input->size);
}

bool gguf_input_read(struct gguf_input *input, void *dst, size_t size) {
    if (!gguf_input_expect(input, size, 1)) return false;
    input->position += size;
    if (size == 0 || fread_unlocked(dst, 1, size, input->file) == size) return true;
    return ggml_set_error(GGML_ERROR_IO, "%s", ferror(input->file) ? strerror(errno) : "the file shrank while open");
}
