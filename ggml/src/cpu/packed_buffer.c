/* The buffer type of packed weights. Callers read and write the stored layout, which pack.c translates. */
#include <stdlib.h>
#include <string.h>

#include "backend/host_memory.h"
#include "backend/interface.h"
#include "cpu/pack.h"
#include "cpu/threads/numa.h"

static bool can_pack(const struct ggml_tensor *tensor) {
    return cpu_kernels()->weights[tensor->type].unit && ggml_is_contiguous(tensor);
}

static struct tile_layout layout_of(const struct ggml_tensor *tensor) {
    return tile_layout_of(cpu_kernels(), tensor->type, tensor->ne[0]);
}

static char *tile_of_row(const struct ggml_tensor *tensor, const struct tile_layout *layout, size_t matrix,
                         size_t row) {
    return (char *)tensor->data + matrix * packed_matrix_size(layout, tensor->ne[1]) +
           row / TILE_ROWS * layout->tile_size;
}

void packed_read_row(const struct ggml_tensor *tensor, const struct tile_layout *layout, size_t matrix, size_t row,
                     void *out) {
    tile_unpack(layout, tile_of_row(tensor, layout, matrix, row), out, 0,
                (struct tile_part){row % TILE_ROWS, 1, 0, layout->row_size});
}

/* Moves `size` bytes from `offset` within one row, through a copy of the whole row. */
static bool transfer_part_of_row(const struct tile_layout *layout, char *tile, struct tile_part row, char *data,
                                 size_t offset, size_t size, bool writes) {
    char *whole = ggml_heap_alloc(layout->row_size, 1);
    if (!whole) return false;
    tile_unpack(layout, tile, whole, 0, row);
    memcpy(writes ? whole + offset : data, writes ? data : whole + offset, size);
    if (writes) tile_pack(layout, tile, whole, 0, row);
    free(whole);
    return true;
}

static bool transfer(const struct ggml_tensor *tensor, char *data, size_t offset, size_t size, bool writes) {
    if (tensor->view_src) {
        offset += tensor->view_offs;
        tensor = tensor->view_src;
    }
    const struct tile_layout layout = layout_of(tensor);
    for (size_t moved; size > 0; size -= moved, offset += moved, data += moved) {
        const size_t index = offset / layout.row_size, column = offset % layout.row_size, row = index % tensor->ne[1];
        char *tile = tile_of_row(tensor, &layout, index / tensor->ne[1], row);
        struct tile_part part = {row % TILE_ROWS, 1, 0, layout.row_size};
        if (column > 0 || size < layout.row_size) {
            moved = GGML_MIN(size, layout.row_size - column);
            if (!transfer_part_of_row(&layout, tile, part, data, column, moved, writes)) return false;
            continue;
        }
        const size_t rows_left = GGML_MIN(TILE_ROWS - part.first_row, tensor->ne[1] - row);
        part.n_rows = GGML_MIN(rows_left, size / layout.row_size);
        moved = part.n_rows * layout.row_size;
        writes ? tile_pack(&layout, tile, data, layout.row_size, part)
               : tile_unpack(&layout, tile, data, layout.row_size, part);
    }
    return true;
}

static bool set_tensor(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size) {
    return transfer(tensor, (char *)data, offset, size, true);
}

static bool get_tensor(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size) {
    return transfer(tensor, data, offset, size, false);
}

static size_t alloc_size(ggml_backend_buffer_type_t type, const struct ggml_tensor *tensor) {
    GGML_UNUSED(type);
    if (!can_pack(tensor)) return ggml_nbytes(tensor);
    const struct tile_layout layout = layout_of(tensor);
    return packed_matrix_size(&layout, tensor->ne[1]) * tensor->ne[2] * tensor->ne[3];
}

static bool init_tensor(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor) {
    if (tensor->view_src) return true;
    if (!can_pack(tensor)) {
        return ggml_set_error(GGML_ERROR_UNSUPPORTED, "'%s' cannot be packed: it is %s, not contiguous weights",
                              tensor->name, ggml_type_name(tensor->type));
    }
    /* Any thread may get any expert, so their pages are dealt out evenly. */
    nodes_place(tensor->data, alloc_size(buffer->type, tensor), !ggml_is_matrix(tensor));
    return true;
}

static void release(ggml_backend_buffer_t buffer) { host_memory_free(buffer->base, buffer->size); }
static void clear(ggml_backend_buffer_t buffer, uint8_t value) { memset(buffer->base, value, buffer->size); }

static ggml_backend_buffer_t alloc_buffer(ggml_backend_buffer_type_t type, size_t size) {
    static const struct buffer_vtable vtable = {.release = release,
                                                .init_tensor = init_tensor,
                                                .set_tensor = set_tensor,
                                                .get_tensor = get_tensor,
                                                .clear = clear};
    void *base = host_memory_alloc(size);
    if (!base) return NULL;
    return backend_buffer_new(
        (struct ggml_backend_buffer){.vtable = &vtable, .type = type, .base = base, .size = size});
}

ggml_backend_buffer_type_t ggml_backend_cpu_packed_buffer_type(void) {
    static const struct buffer_type_vtable vtable = {.alloc_buffer = alloc_buffer, .alloc_size = alloc_size};
    static struct ggml_backend_buffer_type type = {.vtable = &vtable, .name = "CPU_PACKED", .alignment = CACHE_LINE};
    return &type;
}

bool tensor_is_packed(const struct ggml_tensor *tensor) {
    return tensor->buffer && tensor->buffer->type == ggml_backend_cpu_packed_buffer_type();
}
