/* A driver's graphs, which are checked once and then replayed by handle. */
#include "backend/interface.h"
#include "core/graph.h"
#include "remote/worker/overlap.h"
#include "remote/worker/rebuild.h"
#include "remote/worker/requests.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct held_plan {
    uint64_t handle;
    ggml_backend_t backend;
    struct ggml_context *ctx;
    struct ggml_cgraph *graph;
    ggml_backend_graph_plan_t plan;
    size_t charge;
    LIST_ENTRY(held_plan) link;
};

static bool count_tensors(const struct request *request, size_t most, size_t *count) {
    *count = request->tail.size / sizeof(struct wire_tensor);
    return (request->tail.size % sizeof(struct wire_tensor) == 0 && *count <= most) ||
           ggml_set_error(GGML_ERROR_INVALID, "%zu bytes are not a list of up to %zu tensors", request->tail.size,
                          most);
}

static struct wire_tensor wire_tensor_at(const struct request *request, size_t index) {
    struct wire_tensor wire;
    memcpy(&wire, (const char *)request->tail.data + index * sizeof wire, sizeof wire);
    return wire;
}

/* Its tensors have no memory, only empty buffers that tell the device which kind they would have. */
static const struct ggml_tensor *rebuild_question(const struct worker *worker, const struct request *request,
                                                  struct ggml_context *ctx, struct ggml_backend_buffer *buffers) {
    struct ggml_tensor *tensors[MAX_QUESTION_TENSORS], *last = NULL;
    size_t count;
    if (!count_tensors(request, MAX_QUESTION_TENSORS, &count)) return NULL;
    for (size_t i = 0; i < count; i++) {
        const struct wire_tensor wire = wire_tensor_at(request, i);
        buffers[i].type = worker_buffer_type(worker, (struct device_choice){request->choice.device, wire.buffer});
        last = tensors[i] = buffers[i].type ? rebuild_tensor(ctx, &wire, tensors, i, worker->memory_limit) : NULL;
        if (!last) return NULL;
        if (wire.buffer) last->buffer = &buffers[i];
    }
    return last;
}

bool handle_supports(struct session *session, const struct request *request) {
    ggml_backend_dev_t device = worker_device(session->worker, request->choice);
    const struct ggml_init_params params = {MAX_QUESTION_TENSORS * ggml_tensor_overhead(), .no_alloc = true};
    struct ggml_context *ctx = device ? ggml_init(params) : NULL;
    if (!ctx) return false;
    struct ggml_backend_buffer buffers[MAX_QUESTION_TENSORS] = {0};
    const uint64_t answer =
        ggml_backend_dev_supports_op(device, rebuild_question(session->worker, request, ctx, buffers));
    ggml_free(ctx);
    return session_reply(session, BYTES_OF(answer));
}

static ggml_backend_t backend_for(struct session *session, struct device_choice choice) {
    ggml_backend_dev_t device = worker_device(session->worker, choice);
    if (!device) return NULL;
    ggml_backend_t *backend = &session->backends[choice.device];
    if (!*backend) *backend = ggml_backend_dev_init(device, NULL);
    if (ggml_backend_is_cpu(*backend)) ggml_backend_cpu_set_n_threads(*backend, session->worker->n_threads);
    return *backend;
}

static bool add_tensor(const struct session *session, struct held_plan *held, const struct wire_tensor *wire,
                       struct ggml_tensor **tensors, size_t index) {
    struct ggml_tensor *tensor = rebuild_tensor(held->ctx, wire, tensors, index, session->worker->memory_limit);
    if (!(tensors[index] = tensor)) return false;
    if (wire->is_read_later) ggml_set_output(tensor);
    if (!ggml_is_empty(tensor) && !(tensor->view_src ? ggml_backend_view_init(tensor) == GGML_STATUS_SUCCESS
                                                     : buffers_place(session, tensor, wire->buffer, wire->offset)))
        return false;
    ggml_graph_add_node(held->graph, tensor);
    return overlap_check(tensor);
}

static bool build(const struct session *session, const struct request *request, struct held_plan *held) {
    size_t count;
    if (!count_tensors(request, MAX_BODY / sizeof(struct wire_tensor), &count)) return false;
    const size_t size = count * ggml_tensor_overhead() + ggml_graph_overhead_custom(count, false);
    if (!worker_charge(session->worker, size)) return false;
    held->charge = size;
    held->ctx = ggml_init((struct ggml_init_params){.mem_size = size, .no_alloc = true});
    held->graph = held->ctx ? ggml_new_graph_custom(held->ctx, count, false) : NULL;
    struct ggml_tensor **tensors = held->graph ? ggml_heap_alloc(count, sizeof(struct ggml_tensor *)) : NULL;
    bool ok = tensors;
    if (ok) held->graph->marks_all_outputs = true;
    for (size_t i = 0; ok && i < count; i++) {
        const struct wire_tensor wire = wire_tensor_at(request, i);
        ok = add_tensor(session, held, &wire, tensors, i);
    }
    free(tensors);
    return ok && (held->plan = ggml_backend_graph_plan_create(held->backend, held->graph));
}

static struct held_plan *find(const struct session *session, uint64_t handle) {
    struct held_plan *held;
    LIST_FOREACH(held, &session->plans, link) {
        if (held->handle == handle) break;
    }
    return held;
}

static void release(struct session *session, struct held_plan *held) {
    LIST_REMOVE(held, link);
    session->n_plans--;
    ggml_backend_graph_plan_free(held->backend, held->plan);
    ggml_free(held->ctx);
    worker_refund(session->worker, held->charge);
    free(held);
}

bool handle_new_plan(struct session *session, const struct request *request) {
    if (session->n_plans == MAX_PLANS)
        return ggml_set_error(GGML_ERROR_LIMIT, "a driver may hold at most %d plans", MAX_PLANS);
    if (find(session, request->handle))
        return ggml_set_error(GGML_ERROR_INVALID, "the handle %" PRIu64 " is taken", request->handle);
    ggml_backend_t backend = backend_for(session, request->choice);
    struct held_plan *held = backend ? ggml_heap_alloc(1, sizeof *held) : NULL;
    if (!held) return false;
    *held = (struct held_plan){request->handle, .backend = backend};
    LIST_INSERT_HEAD(&session->plans, held, link);
    session->n_plans++;
    if (build(session, request, held)) return true;
    release(session, held);
    return false;
}

/* The plan may have gone with one of its buffers. */
bool handle_free_plan(struct session *session, const struct request *request) {
    struct held_plan *held = find(session, request->handle);
    if (held) release(session, held);
    return true;
}

bool handle_compute(struct session *session, const struct request *request) {
    const struct held_plan *held = find(session, request->handle);
    if (!held) {
        return ggml_set_error(GGML_ERROR_INVALID, "there is no plan %" PRIu64 ", or one of its buffers was freed",
                              request->handle);
    }
    return ggml_backend_graph_plan_compute(held->backend, held->plan) == GGML_STATUS_SUCCESS;
}

static bool uses(const struct held_plan *held, ggml_backend_buffer_t buffer) {
    struct ggml_tensor *tensor = ggml_get_first_tensor(held->ctx);
    while (tensor && tensor->buffer != buffer) tensor = ggml_get_next_tensor(held->ctx, tensor);
    return tensor;
}

void plans_free_using(struct session *session, ggml_backend_buffer_t buffer) {
    for (struct held_plan *held = LIST_FIRST(&session->plans), *next; held; held = next) {
        next = LIST_NEXT(held, link);
        if (!buffer || uses(held, buffer)) release(session, held);
    }
}
