/* Plans live on the worker, and are replayed by handle. */
#include "remote/driver/courier.h"
#include "remote/driver/describe.h"
#include "remote/driver/device.h"
#include "remote/functions.h"

#include <stdlib.h>

static struct link *link_of(ggml_backend_t backend) { return &remote_device_of(backend->device)->peer->link; }

static void *create_plan(ggml_backend_t backend, const struct ggml_cgraph *graph) {
    const struct device_choice choice = {remote_device_of(backend->device)->index, 0};
    size_t count;
    struct wire_tensor *tensors = describe_graph(graph, backend->device, &count);
    uint64_t *handle = tensors ? ggml_heap_copy(&(uint64_t){link_new_handle(link_of(backend))}, sizeof *handle) : NULL;
    const bool ok =
        handle &&
        link_ask(link_of(backend),
                 (struct message){REQUEST_NEW_PLAN, *handle, BYTES_OF(choice), {tensors, count * sizeof *tensors}},
                 NULL, 0);
    free(tensors);
    if (ok) return handle;
    free(handle);
    return NULL;
}

static enum ggml_status compute_plan(ggml_backend_t backend, void *handle) {
    courier_add(backend->context, (struct errand){REQUEST_COMPUTE, .handle = *(const uint64_t *)handle});
    return GGML_STATUS_SUCCESS;
}

static void free_plan(ggml_backend_t backend, void *handle) {
    link_release(link_of(backend), REQUEST_FREE_PLAN, *(const uint64_t *)handle);
    free(handle);
}

static bool add_transfer(ggml_backend_t backend, enum message_kind kind, const struct ggml_tensor *tensor, void *data,
                         size_t offset, size_t size) {
    for (size_t done = 0; done < size; done += MAX_TRANSFER) {
        courier_add(backend->context,
                    (struct errand){kind, remote_handle_of(tensor->buffer),
                                    remote_range_of(tensor, offset + done, size - done), (char *)data + done});
    }
    return true;
}

static bool set_tensor(ggml_backend_t backend, struct ggml_tensor *tensor, const void *data, size_t offset,
                       size_t size) {
    return add_transfer(backend, REQUEST_WRITE, tensor, (void *)data, offset, size);
}

static bool get_tensor(ggml_backend_t backend, const struct ggml_tensor *tensor, void *data, size_t offset,
                       size_t size) {
    return add_transfer(backend, REQUEST_READ, tensor, data, offset, size);
}

static uint64_t mark(ggml_backend_t backend) { return courier_mark(backend->context); }

static bool wait_for(ggml_backend_t backend, uint64_t marked) { return courier_wait(backend->context, marked); }

static bool synchronize(ggml_backend_t backend) { return wait_for(backend, mark(backend)); }

static void free_backend(ggml_backend_t backend) {
    courier_free(backend->context);
    free(backend);
}

ggml_backend_t remote_backend_init(ggml_backend_dev_t device, const char *params) {
    static const struct backend_vtable vtable = {.free = free_backend,
                                                 .graph_plan_create = create_plan,
                                                 .graph_plan_compute = compute_plan,
                                                 .graph_plan_free = free_plan,
                                                 .synchronize = synchronize,
                                                 .set_tensor_async = set_tensor,
                                                 .get_tensor_async = get_tensor,
                                                 .mark = mark,
                                                 .wait = wait_for};
    static ggml_guid guid = RPC_BACKEND_GUID;
    GGML_UNUSED(params);
    const struct ggml_backend backend = {&vtable, &guid, device, courier_new(&remote_device_of(device)->peer->link)};
    ggml_backend_t moved = backend.context ? ggml_heap_copy(&backend, sizeof backend) : NULL;
    if (!moved) courier_free(backend.context);
    return moved;
}
