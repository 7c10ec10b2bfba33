/* Tensors as kernels see them. */
#include "gpu/table.h"

uint64_t gpu_address_of(const struct ggml_tensor *tensor) { return tensor ? (uintptr_t)tensor->data : 0; }

struct gpu_view gpu_view_of(const struct ggml_tensor *tensor) {
    if (!tensor) return (struct gpu_view){0};
    struct gpu_view view = {.data = gpu_address_of(tensor), .type = tensor->type};
    for (int dim = 0; dim < GGML_MAX_DIMS; dim++) {
        view.ne[dim] = tensor->ne[dim];
        view.nb[dim] = tensor->ne[dim] == 1 ? 0 : tensor->nb[dim];
    }
    return view;
}

struct gpu_view gpu_dense_view(uint64_t data, enum ggml_type type, const uint32_t ne[4]) {
    struct gpu_view view = {.data = data, .type = type};
    size_t stride = ggml_type_size(type);
    for (int dim = 0; dim < GGML_MAX_DIMS; stride *= ne[dim++]) {
        view.ne[dim] = ne[dim];
        view.nb[dim] = ne[dim] == 1 ? 0 : stride;
    }
    return view;
}

struct gpu_view gpu_repeated_view(const struct ggml_tensor *operand, const struct ggml_tensor *result) {
    struct gpu_view view = gpu_view_of(operand);
    for (int dim = 0; operand && dim < GGML_MAX_DIMS; dim++)
        view.wraps |= operand->ne[dim] > 1 && operand->ne[dim] < result->ne[dim];
    return view;
}

struct gpu_view gpu_raw_view(struct gpu_view view) {
    const size_t block_size = ggml_type_size(view.type);
    const enum ggml_type type = block_size % 4 == 0 ? GGML_TYPE_I32 : block_size % 2 ? GGML_TYPE_I8 : GGML_TYPE_I16;
    if (block_size != ggml_type_size(type)) {
        view.nb[0] = ggml_type_size(type);
        view.ne[0] = ggml_row_size(view.type, view.ne[0]) / view.nb[0];
    }
    view.type = type;
    return view;
}

struct gpu_view gpu_with_unit_dimension(struct gpu_view view, int inserted) {
    for (int dim = GGML_MAX_DIMS - 1; dim > inserted; dim--) {
        view.ne[dim] = view.ne[dim - 1];
        view.nb[dim] = view.nb[dim - 1];
    }
    view.ne[inserted] = 1;
    view.nb[inserted] = 0;
    return view;
}

void gpu_insert_unit_dimension(struct gpu_result *result, int inserted) {
    result->to = gpu_with_unit_dimension(result->to, inserted);
    for (struct gpu_step *step = result->steps; step < result->steps + result->n_steps; step++)
        step->operand = gpu_with_unit_dimension(step->operand, inserted);
}
