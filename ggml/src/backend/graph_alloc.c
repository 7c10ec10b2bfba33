#include "backend/graph_alloc.h"

#include "backend/interface.h"

#include <stdlib.h>

ggml_gallocr_t ggml_gallocr_new(ggml_backend_buffer_type_t buft) {
    ggml_gallocr_t galloc = REQUIRE_ARGUMENT(buft, "buffer type") ? ggml_heap_alloc(1, sizeof *galloc) : NULL;
    if (galloc) galloc->type = buft;
    return galloc;
}

void ggml_gallocr_free(ggml_gallocr_t galloc) {
    if (galloc) ggml_backend_buffer_free(galloc->buffer);
    free(galloc);
}

static bool grow_to(ggml_gallocr_t galloc, size_t size) {
    if (galloc->buffer && galloc->buffer->size >= size) return true;
    ggml_backend_buffer_t fresh = ggml_backend_buft_alloc_buffer(galloc->type, size);
    if (!fresh) return ggml_prefix_error("compute buffer");
    fresh->usage = GGML_BACKEND_BUFFER_USAGE_COMPUTE;
    if (!galloc->buffer) {
        galloc->buffer = fresh;
        return true;
    }
    const struct ggml_backend_buffer outgrown = *galloc->buffer;
    *galloc->buffer = *fresh;
    *fresh = outgrown;
    ggml_backend_buffer_free(fresh);
    return true;
}

bool gallocr_plan(ggml_gallocr_t galloc, const struct ggml_cgraph *graph, struct memory_plan *plan) {
    return REQUIRE_ARGUMENT(galloc, "allocator") && memory_plan_make(plan, graph, galloc->type, galloc->buffer) &&
           grow_to(galloc, plan->size);
}

bool ggml_gallocr_reserve(ggml_gallocr_t galloc, struct ggml_cgraph *graph) {
    struct memory_plan plan = {0};
    const bool reserved = gallocr_plan(galloc, graph, &plan);
    memory_plan_free(&plan);
    return reserved;
}

bool ggml_gallocr_alloc_graph(ggml_gallocr_t galloc, struct ggml_cgraph *graph) {
    struct memory_plan plan = {0};
    const bool allocated = gallocr_plan(galloc, graph, &plan) && memory_plan_apply(&plan, graph, galloc->buffer);
    memory_plan_free(&plan);
    return allocated;
}

size_t ggml_gallocr_get_buffer_size(ggml_gallocr_t galloc, int buffer_id) {
    return galloc && buffer_id == 0 ? ggml_backend_buffer_get_size(galloc->buffer) : 0;
}
