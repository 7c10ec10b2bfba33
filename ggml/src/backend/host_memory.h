/* Large blocks of host memory, straight from the kernel. */
#pragma once

#include <stddef.h>

enum { HOST_HUGE_PAGE_SIZE = 2 << 20 };

/* Returns zeroed, page-aligned memory that is committed as it is written, or NULL with the error set. A block of at
 * least HOST_HUGE_PAGE_SIZE is aligned to that and asks for huge pages. A size of zero succeeds. */
void *host_memory_alloc(size_t size);

/* `size` is the one it was allocated with. Accepts NULL. */
void host_memory_free(void *memory, size_t size);
