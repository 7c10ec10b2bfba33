/* What a backend implements. The public functions check their arguments before they call these tables; a function
 * that fails sets the error. */
#pragma once

#include "ggml.h"

/* Raise it with any change to this header, or to the layout of a tensor, a graph or an op's parameters. */
enum { BACKEND_INTERFACE_VERSION = 1 };

/* The status for the thread's last error. */
static inline enum ggml_status failure_status(void) {
    return ggml_last_error()->kind == GGML_ERROR_NO_MEMORY ? GGML_STATUS_ALLOC_FAILED : GGML_STATUS_FAILED;
}

/* Fails unless the argument that `what` names is there. */
#define REQUIRE_ARGUMENT(argument, what)                                                                               \
    ((argument) || (ggml_set_error(GGML_ERROR_INVALID, "the " what " is NULL"), false))

struct buffer_type_vtable {
    ggml_backend_buffer_t (*alloc_buffer)(ggml_backend_buffer_type_t type, size_t size);
    /* Optional: ggml_nbytes. */
    size_t (*alloc_size)(ggml_backend_buffer_type_t type, const struct ggml_tensor *tensor);
};

struct ggml_backend_buffer_type {
    const struct buffer_type_vtable *vtable;
    const char *name;
    ggml_backend_dev_t device; /* NULL means the CPU */
    size_t alignment;          /* a power of two */
    size_t max_size;           /* of one buffer; 0 means no limit */
    bool is_host;
    void *context;
};

/* Ranges are never empty, and lie within the tensor, which may be a view. Each function takes effect before anything
 * that is asked later. The caller has waited for queued work on the same bytes. */
struct buffer_vtable {
    /* Optional: releases `base` and `context`. */
    void (*release)(ggml_backend_buffer_t buffer);
    /* Optional: called once a tensor or a view has its address. False refuses the tensor. */
    bool (*init_tensor)(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor);
    bool (*set_tensor)(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size);
    bool (*get_tensor)(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size);
    /* Optional: set_tensor with a filled copy. */
    bool (*memset_tensor)(struct ggml_tensor *tensor, uint8_t value, size_t offset, size_t size);
    void (*clear)(ggml_backend_buffer_t buffer, uint8_t value);
    /* Optional: copies ggml_nbytes(src) bytes to `dst` without the host. Both have buffers of one type, and may be
     * views of one tensor that do not overlap. */
    bool (*copy_tensor)(const struct ggml_tensor *src, struct ggml_tensor *dst);
    /* Optional: called when `usage` has changed. */
    void (*pass_on_usage)(ggml_backend_buffer_t buffer);
};

/* The functions of any buffer in host memory, such as a pinned one. */
bool host_set_tensor(struct ggml_tensor *tensor, const void *data, size_t offset, size_t size);
bool host_get_tensor(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size);
bool host_memset_tensor(struct ggml_tensor *tensor, uint8_t value, size_t offset, size_t size);
void host_clear(ggml_backend_buffer_t buffer, uint8_t value);

/* For host memory that someone else owns. It also serves tensors that have data but no buffer. */
extern const struct buffer_vtable borrowed_memory_vtable;

/* An allocator may move this struct, so `context` must not point back to it. */
struct ggml_backend_buffer {
    const struct buffer_vtable *vtable;
    ggml_backend_buffer_type_t type;
    void *base;
    size_t size;
    enum ggml_backend_buffer_usage usage;
    void *context;
};

/* Moves `buffer` to the heap. On failure it releases it and returns NULL. */
ggml_backend_buffer_t backend_buffer_new(struct ggml_backend_buffer buffer);

/* A backend is a queue. It works in the order of the calls, which may return before their work is done. Queued work
 * that fails is reported, once, by the next `synchronize` or `wait` that covers it. */
struct backend_vtable {
    /* Frees the backend itself too. */
    void (*free)(ggml_backend_t backend);
    /* The graph has passed cgraph_check_ready, and the device supports its buffers; refusing an op is up to this
     * function. The graph outlives the plan, and its tensors stay where they are. An operand may be a leaf whose `op`
     * says how another plan computed it: only `nodes` are to be run. */
    void *(*graph_plan_create)(ggml_backend_t backend, const struct ggml_cgraph *graph);
    enum ggml_status (*graph_plan_compute)(ggml_backend_t backend, void *plan);
    /* Must not read the graph, whose tensors may have moved. */
    void (*graph_plan_free)(ggml_backend_t backend, void *plan);

    /* The rest is optional. */

    /* Waits for all queued work. Without it, every call finishes its work before it returns. */
    bool (*synchronize)(ggml_backend_t backend);
    /* Queue a transfer for a tensor in the device's own buffer type. `data` is any host memory, and from the scheduler
     * that of host_buffer_type. The caller leaves it alone until it has waited. Without them: synchronize, then the
     * buffer's function. */
    bool (*set_tensor_async)(ggml_backend_t backend, struct ggml_tensor *tensor, const void *data, size_t offset,
                             size_t size);
    bool (*get_tensor_async)(ggml_backend_t backend, const struct ggml_tensor *tensor, void *data, size_t offset,
                             size_t size);
    /* `mark` starts the queued work if it was held back, and returns a number for it, above 0 and at least the last
     * one. `wait` returns once that work is done, while later work goes on; for work known to be done it costs nothing.
     * Without them a wait is a synchronize, and devices cannot overlap their work on consecutive graphs. */
    uint64_t (*mark)(ggml_backend_t backend);
    bool (*wait)(ggml_backend_t backend, uint64_t mark);
};

struct ggml_backend {
    const struct backend_vtable *vtable;
    ggml_guid_t guid;
    ggml_backend_dev_t device; /* also gives the backend its name */
    void *context;
};

struct device_vtable {
    void (*memory)(ggml_backend_dev_t device, size_t *free, size_t *total);
    ggml_backend_t (*init_backend)(ggml_backend_dev_t device, const char *params);
    ggml_backend_buffer_type_t (*buffer_type)(ggml_backend_dev_t device);
    /* Optional: a list ended by NULL. */
    ggml_backend_buffer_type_t *(*extra_buffer_types)(ggml_backend_dev_t device);
    /* Optional. */
    ggml_backend_buffer_t (*buffer_from_host_ptr)(ggml_backend_dev_t device, void *ptr, size_t size);
    /* Judges types, shapes and strides. The node and its operands may have no memory yet, or have it elsewhere. */
    bool (*supports_op)(ggml_backend_dev_t device, const struct ggml_tensor *node);
    /* Whether plans may use tensors of this type in place. */
    bool (*supports_buffer_type)(ggml_backend_dev_t device, ggml_backend_buffer_type_t type);
    /* Optional: pinned host memory (is_host), through which the scheduler passes transfers. */
    ggml_backend_buffer_type_t (*host_buffer_type)(ggml_backend_dev_t device);
    /* Optional: whether the node has so much work that copying its weights from the host, each time, pays. */
    bool (*offload_op)(ggml_backend_dev_t device, const struct ggml_tensor *node);
};

struct ggml_backend_device {
    const struct device_vtable *vtable;
    ggml_backend_reg_t reg;
    const char *name;
    const char *description;
    enum ggml_backend_dev_type type;
    void *context;
    const char *id; /* the PCI address, as in "0000:01:00.0", which shows that two devices are one card; or NULL */
};

struct reg_vtable {
    size_t (*device_count)(ggml_backend_reg_t reg);
    ggml_backend_dev_t (*device)(ggml_backend_reg_t reg, size_t index);
    /* Optional. "ggml_backend_dev_get_extra_bufts" is answered for every registration before this is asked. */
    void *(*proc_address)(ggml_backend_reg_t reg, const char *name);
};

struct ggml_backend_reg {
    const struct reg_vtable *vtable;
    const char *name;
    void *context;
};
