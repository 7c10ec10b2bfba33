#include "ggml.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MIN_CAPACITY = 8 };

static void *checked(void *block, size_t count, size_t item_size) {
    if (!block) ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory for %zu items of %zu bytes", count, item_size);
    return block;
}

void *ggml_heap_alloc(size_t count, size_t item_size) {
    return checked(calloc(GGML_MAX(count, 1), GGML_MAX(item_size, 1)), count, item_size);
}

void *ggml_heap_copy(const void *data, size_t size) {
    char *copy = checked(size < SIZE_MAX ? malloc(size + 1) : NULL, size, 1);
    if (!copy) return NULL;
    if (size) memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

char *ggml_heap_strdup(const char *text) { return ggml_heap_copy(text, strlen(text)); }

char *ggml_heap_printf(const char *format, ...) {
    char *text = NULL;
    va_list args;
    va_start(args, format);
    const int length = vasprintf(&text, format, args);
    va_end(args);
    return checked(length < 0 ? NULL : text, strlen(format), 1);
}

bool ggml_heap_grow(void *items_address, size_t *capacity, size_t count, size_t item_size) {
    void *items;
    memcpy(&items, items_address, sizeof items);
    if (items && count <= *capacity) return true;

    const size_t new_capacity = GGML_MAX(GGML_MAX(count, 2 * *capacity), MIN_CAPACITY);
    items = checked(reallocarray(items, new_capacity, item_size), new_capacity, item_size);
    if (!items) return false;
    memcpy(items_address, &items, sizeof items);
    *capacity = new_capacity;
    return true;
}
