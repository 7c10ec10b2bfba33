#include "remote/driver/describe.h"

#include "core/graph.h"
#include "ops/params.h"
#include "remote/driver/device.h"

#include <stdlib.h>
#include <string.h>

/* Its arrays have room for all that is added. */
struct description {
    struct wire_tensor *wires;
    const struct ggml_tensor **tensors;
    size_t count;
    const struct ggml_cgraph *graph; /* optional: its ids spare the search for a tensor */
    uint32_t *numbers_by_id;
};

struct wire_shape describe_shape(const struct ggml_tensor *tensor) {
    return (struct wire_shape){tensor->type, {tensor->ne[0], tensor->ne[1], tensor->ne[2], tensor->ne[3]}};
}

/* NULL for a tensor without an id. */
static uint32_t *noted_number(const struct description *description, const struct ggml_tensor *tensor) {
    const int id = description->numbers_by_id ? cgraph_id(description->graph, tensor) : -1;
    return id >= 0 ? &description->numbers_by_id[id] : NULL;
}

/* 0 if the tensor has not been added. */
static uint32_t number_of(const struct description *description, const struct ggml_tensor *tensor) {
    const uint32_t *noted = noted_number(description, tensor);
    if (noted) return *noted;
    uint32_t number = description->count;
    while (number > 0 && description->tensors[number - 1] != tensor) number--;
    return number;
}

static struct wire_tensor *append(struct description *description, const struct ggml_tensor *tensor, uint32_t owner) {
    struct wire_tensor *wire = &description->wires[description->count];
    *wire =
        (struct wire_tensor){.owner = owner, .offset = owner ? tensor->view_offs : 0, .shape = describe_shape(tensor)};
    memcpy(wire->nb, tensor->nb, sizeof wire->nb);
    description->tensors[description->count++] = tensor;
    uint32_t *noted = noted_number(description, tensor);
    if (noted) *noted = description->count;
    return wire;
}

static uint32_t add_owner(struct description *description, const struct ggml_tensor *owner) {
    if (owner && !number_of(description, owner)) append(description, owner, 0);
    return owner ? number_of(description, owner) : 0;
}

static uint32_t add_operand(struct description *description, const struct ggml_tensor *operand) {
    if (operand && !number_of(description, operand))
        append(description, operand, add_owner(description, operand->view_src));
    return operand ? number_of(description, operand) : 0;
}

static void add_node(struct description *description, const struct ggml_tensor *node) {
    uint32_t operands[GGML_MAX_SRC];
    for (int i = 0; i < GGML_MAX_SRC; i++) operands[i] = add_operand(description, node->src[i]);
    struct wire_tensor *wire = append(description, node, add_owner(description, node->view_src));
    wire->op = node->op;
    memcpy(wire->operands, operands, sizeof operands);
    memcpy(wire->params, node->op_params, sizeof wire->params);
}

static bool has_work(const struct ggml_tensor *node) { return !op_is_layout_only(node->op) && !ggml_is_empty(node); }

/* Each node and each operand may bring an owner. */
static size_t most_tensors(const struct ggml_cgraph *graph) {
    size_t count = 0;
    for (int i = 0; i < graph->n_nodes; i++) {
        count += 2;
        for (int k = 0; k < GGML_MAX_SRC; k++) count += graph->nodes[i]->src[k] ? 2 : 0;
    }
    return count;
}

static bool add_nodes(struct description *description) {
    for (int i = 0; i < description->graph->n_nodes; i++) {
        const struct ggml_tensor *node = description->graph->nodes[i];
        if (op_calls_back(node->op)) {
            return ggml_set_error(GGML_ERROR_UNSUPPORTED, "%s '%s' calls a function, which a worker cannot do",
                                  ggml_op_desc(node), node->name);
        }
        if (has_work(node)) add_node(description, node);
    }
    return true;
}

static bool add_places(struct description *description, ggml_backend_dev_t device) {
    for (size_t i = 0; i < description->count; i++) {
        const struct ggml_tensor *tensor = description->tensors[i];
        struct wire_tensor *wire = &description->wires[i];
        snprintf(wire->name, sizeof wire->name, "%s", tensor->name);
        wire->is_read_later = !cgraph_is_private(description->graph, tensor);
        if (tensor->view_src || ggml_is_empty(tensor)) continue;
        if (!tensor->buffer || tensor->buffer->type->device != device)
            return ggml_set_error(GGML_ERROR_INVALID, "'%s' is not in the memory of %s", tensor->name, device->name);
        wire->buffer = remote_handle_of(tensor->buffer);
        wire->offset = remote_place_of(tensor);
    }
    return true;
}

struct wire_tensor *describe_graph(const struct ggml_cgraph *graph, ggml_backend_dev_t device, size_t *count) {
    const size_t capacity = most_tensors(graph);
    struct description description = {.wires = ggml_heap_alloc(capacity, sizeof(struct wire_tensor)),
                                      .tensors = ggml_heap_alloc(capacity, sizeof(struct ggml_tensor *)),
                                      .graph = graph,
                                      .numbers_by_id = ggml_heap_alloc(graph->n_entries, sizeof(uint32_t))};
    const bool ok = description.wires && description.tensors && description.numbers_by_id && add_nodes(&description) &&
                    add_places(&description, device);
    free(description.tensors);
    free(description.numbers_by_id);
    *count = description.count;
    if (ok) return description.wires;
    free(description.wires);
    return NULL;
}

struct bytes describe_question(struct support_question *question, const struct remote_device *device,
                               const struct ggml_tensor *node) {
    const struct ggml_tensor *tensors[MAX_QUESTION_TENSORS];
    struct description description = {question->tensors, .tensors = tensors};
    question->choice = (struct device_choice){device->index, 0};
    add_node(&description, node);
    for (size_t i = 0; i < description.count; i++) {
        ggml_backend_buffer_type_t type = ggml_backend_buffer_get_type(tensors[i]->buffer);
        if (type && type->device == &device->device)
            question->tensors[i].buffer = ((const struct remote_buffer_type *)type->context)->choice.buffer_type;
    }
    return (struct bytes){question, sizeof question->choice + description.count * sizeof(struct wire_tensor)};
}
