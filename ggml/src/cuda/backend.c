#include "cuda/backend.h"

#include <stdlib.h>

#include "cuda/blas.h"
#include "cuda/buffers.h"
#include "cuda/plan.h"

static struct cuda_backend *own(ggml_backend_t backend) { return backend->context; }
static bool use(ggml_backend_t backend) { return cuda_device_use(own(backend)->device); }

static void free_backend(ggml_backend_t backend) {
    struct cuda_backend *cuda = own(backend);
    cudaSetDevice(cuda->device->number);
    if (cuda->stream) cudaStreamSynchronize(cuda->stream);
    cuda_blas_close(cuda);
    cuda_scratch_release(cuda->scratch);
    for (int i = 0; i < CUDA_MOST_MARKS && cuda->marks[i]; i++) cudaEventDestroy(cuda->marks[i]);
    if (cuda->stream) cudaStreamDestroy(cuda->stream);
    if (cuda->fault) cudaFreeHost(cuda->fault);
    free(cuda);
}

static void *create_plan(ggml_backend_t backend, const struct ggml_cgraph *graph) {
    return use(backend) ? cuda_plan_new(own(backend), graph) : NULL;
}

static enum ggml_status compute_plan(ggml_backend_t backend, void *plan) {
    return use(backend) && cuda_plan_run(own(backend), plan) ? GGML_STATUS_SUCCESS : failure_status();
}

static void free_plan(ggml_backend_t backend, void *plan) {
    cudaSetDevice(own(backend)->device->number);
    cuda_plan_free(plan);
}

static bool check_work(struct cuda_backend *cuda) {
    const enum ggml_error_kind kind = cuda->held_error.kind;
    cuda->held_error.kind = GGML_ERROR_NONE;
    if (kind != GGML_ERROR_NONE) return ggml_set_error(kind, "%s", cuda->held_error.message);
    return gpu_check_fault(cuda->fault, cuda->device->name);
}

static bool synchronize(ggml_backend_t backend) {
    struct cuda_backend *cuda = own(backend);
    if (!use(backend) || !CUDA_CALL(cuda->device, cudaStreamSynchronize, cuda->stream)) return false;
    cuda->n_marks_done = cuda->n_marks;
    return check_work(cuda);
}

static bool queue_copy(ggml_backend_t backend, void *to, const void *from, size_t size) {
    struct cuda_backend *cuda = own(backend);
    return use(backend) && CUDA_CALL(cuda->device, cudaMemcpyAsync, to, from, size, cudaMemcpyDefault, cuda->stream);
}

static bool set_tensor_async(ggml_backend_t backend, struct ggml_tensor *tensor, const void *data, size_t offset,
                             size_t size) {
    return queue_copy(backend, (char *)tensor->data + offset, data, size);
}

static bool get_tensor_async(ggml_backend_t backend, const struct ggml_tensor *tensor, void *data, size_t offset,
                             size_t size) {
    return queue_copy(backend, data, (const char *)tensor->data + offset, size);
}

static bool reach_mark(struct cuda_backend *cuda, uint64_t awaited) {
    if (awaited <= cuda->n_marks_done) return true;
    if (!CUDA_CALL(cuda->device, cudaEventSynchronize, cuda->marks[awaited % CUDA_MOST_MARKS])) return false;
    cuda->n_marks_done = awaited;
    return true;
}

/* Marks take the events by turns, each once its last mark is reached. */
static uint64_t mark(ggml_backend_t backend) {
    struct cuda_backend *cuda = own(backend);
    const uint64_t next = ++cuda->n_marks;
    if (!use(backend) || (next > CUDA_MOST_MARKS && !reach_mark(cuda, next - CUDA_MOST_MARKS)) ||
        !CUDA_CALL(cuda->device, cudaEventRecord, cuda->marks[next % CUDA_MOST_MARKS], cuda->stream))
        cuda->held_error = *ggml_last_error();
    return next;
}

static bool wait_for_mark(ggml_backend_t backend, uint64_t awaited) {
    return reach_mark(own(backend), awaited) && check_work(own(backend));
}

static const struct backend_vtable vtable = {.free = free_backend,
                                             .graph_plan_create = create_plan,
                                             .graph_plan_compute = compute_plan,
                                             .graph_plan_free = free_plan,
                                             .synchronize = synchronize,
                                             .set_tensor_async = set_tensor_async,
                                             .get_tensor_async = get_tensor_async,
                                             .mark = mark,
                                             .wait = wait_for_mark};

static bool create_queue(struct cuda_backend *cuda) {
    bool is_made = CUDA_CALL(cuda->device, cudaStreamCreateWithFlags, &cuda->stream, cudaStreamNonBlocking);
    for (int i = 0; is_made && i < CUDA_MOST_MARKS; i++)
        is_made = CUDA_CALL(cuda->device, cudaEventCreateWithFlags, &cuda->marks[i], cudaEventDisableTiming);
    return is_made;
}

ggml_backend_t cuda_backend_new(struct cuda_device *device) {
    static ggml_guid guid = "cria cuda device";
    struct cuda_backend *cuda = ggml_heap_alloc(1, sizeof *cuda);
    if (!cuda) return NULL;
    cuda->backend = (struct ggml_backend){&vtable, &guid, &device->device, cuda};
    cuda->device = device;
    cuda->fault = cuda_allocate_pinned(device, sizeof *cuda->fault);
    if (!cuda->fault || !create_queue(cuda)) {
        free_backend(&cuda->backend);
        return NULL;
    }
    *cuda->fault = (struct gpu_fault){.index = GPU_NO_FAULT};
    return &cuda->backend;
}
