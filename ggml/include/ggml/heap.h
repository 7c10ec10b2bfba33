/* Heap allocation that checks for overflow and records GGML_ERROR_NO_MEMORY. Release the results with free(). */
#ifndef GGML_HEAP_H
#define GGML_HEAP_H

#include "macros.h"

GGML_BEGIN_DECLS

/* Returns `count` zeroed items. A count of zero succeeds. */
GGML_API void *ggml_heap_alloc(size_t count, size_t item_size);

/* Returns a copy of `size` bytes, followed by a NUL. */
GGML_API void *ggml_heap_copy(const void *data, size_t size);
GGML_API char *ggml_heap_strdup(const char *text);
GGML_API char *ggml_heap_printf(const char *format, ...) GGML_ATTRIBUTE_FORMAT(1, 2);

/* Grows the array whose pointer is at `items_address` to hold at least `count` items, at least doubling it.
 * New items are not initialised. On failure the array stays as it was. */
GGML_API bool ggml_heap_grow(void *items_address, size_t *capacity, size_t count, size_t item_size);

#define GGML_RESERVE(items, capacity, count)                                                                           \
    (((items) && (size_t)(count) <= (capacity)) ||                                                                     \
     ggml_heap_grow(&(items), &(capacity), (count), sizeof(__typeof__(*(items)))))

GGML_END_DECLS

#endif
