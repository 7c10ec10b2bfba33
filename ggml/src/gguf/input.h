/* Reads a stream of known size, and refuses to go past its end before any memory is spent on a claimed length. */
#pragma once

#include "ggml.h"

struct gguf_input {
    FILE *file;
    uint64_t position;
    uint64_t size;
};

bool gguf_input_open(struct gguf_input *input, FILE *file);

/* Fails, saying that the file is incomplete, unless it still holds `count` items of `item_size` bytes. */
bool gguf_input_expect(const struct gguf_input *input, uint64_t count, size_t item_size);
bool gguf_input_read(struct gguf_input *input, void *dst, size_t size);
bool gguf_input_seek(struct gguf_input *input, uint64_t position);

#define GGUF_READ(input, variable) gguf_input_read(input, &(variable), sizeof(variable))
