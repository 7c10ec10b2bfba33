#include "backend/host_memory.h"

#include "ggml.h"

#include <sys/mman.h>
#include <unistd.h>

static size_t mapped_size(size_t size) { return GGML_PAD(GGML_MAX(size, 1), (size_t)sysconf(_SC_PAGESIZE)); }

static char *map_zeroes(size_t size) {
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

/* The kernel only promises page alignment, so map a huge page more and give back both ends. */
static char *map_huge_pages(size_t size) {
    char *memory = map_zeroes(size + HOST_HUGE_PAGE_SIZE);
    if (!memory) return NULL;
    const size_t lead = -(uintptr_t)memory % HOST_HUGE_PAGE_SIZE;
    if (lead > 0) munmap(memory, lead);
    munmap(memory + lead + size, HOST_HUGE_PAGE_SIZE - lead);
    madvise(memory + lead, size, MADV_HUGEPAGE);
    return memory + lead;
}

void *host_memory_alloc(size_t size) {
    void *memory = NULL;
    if (size <= PTRDIFF_MAX) memory = (size < HOST_HUGE_PAGE_SIZE ? map_zeroes : map_huge_pages)(mapped_size(size));
    if (!memory) ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory for a buffer of %zu bytes", size);
    return memory;
}

void host_memory_free(void *memory, size_t size) {
    if (memory) munmap(memory, mapped_size(size));
}
