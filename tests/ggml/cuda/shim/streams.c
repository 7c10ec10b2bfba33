/* Streams, events and graphs. */
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

struct work {
    struct work *next;
    void (*run)(const void *data);
    size_t size;
    max_align_t data[];
};

struct CUgraph_st {
    struct work *first, *last;
};

struct CUgraphExec_st {
    struct CUgraph_st list;
};

struct CUstream_st {
    struct CUstream_st *next;
    struct shim_device *device; /* NULL for the threads' own */
    struct CUgraph_st pending, *captured;
    size_t n_queued, n_done;
};

struct CUevent_st {
    cudaStream_t stream;
    size_t n_queued;
};

static struct CUstream_st per_thread, *streams = &per_thread;

static cudaStream_t resolved(cudaStream_t stream) { return stream == cudaStreamPerThread ? &per_thread : stream; }

bool is_capturing(cudaStream_t stream) { return resolved(stream)->captured; }

static void append(cudaGraph_t list, void (*run)(const void *), const void *data, size_t size) {
    struct work *work = malloc(sizeof *work + size);
    *work = (struct work){.run = run, .size = size};
    memcpy(work->data, data, size);
    *(list->first ? &list->last->next : &list->first) = work;
    list->last = work;
}

static void drop_first(cudaGraph_t list) {
    struct work *first = list->first;
    list->first = first->next;
    free(first);
}

cudaError_t queue_work(cudaStream_t stream, void (*run)(const void *), const void *data, size_t size) {
    stream = resolved(stream);
    if (stream->device && stream->device != current_device()) return cudaErrorInvalidResourceHandle;
    append(stream->captured ? stream->captured : &stream->pending, run, data, size);
    stream->n_queued += !stream->captured;
    return cudaSuccess;
}

static void run_until(cudaStream_t stream, size_t n_queued) {
    for (; stream->n_done < n_queued; stream->n_done++) {
        stream->pending.first->run(stream->pending.first->data);
        drop_first(&stream->pending);
    }
}

cudaError_t finish_stream(cudaStream_t stream) {
    if (is_capturing(stream)) return cudaErrorStreamCaptureUnsupported;
    run_until(resolved(stream), resolved(stream)->n_queued);
    return cudaSuccess;
}

void finish_all_streams(void) {
    for (cudaStream_t stream = streams; stream; stream = stream->next) run_until(stream, stream->n_queued);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags) {
    (void)flags;
    LOCK_SHIM;
    *pStream = malloc(sizeof **pStream);
    **pStream = (struct CUstream_st){.next = streams, .device = current_device()};
    streams = *pStream;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    LOCK_SHIM;
    return finish_stream(stream);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    LOCK_SHIM;
    const cudaError_t status = finish_stream(stream);
    cudaStream_t *link = &streams;
    while (*link != stream) link = &(*link)->next;
    *link = stream->next;
    free(stream); /* NOLINT(clang-analyzer-unix.Malloc): cudaStreamPerThread is not in the list */
    return status;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    (void)flags;
    *event = calloc(1, sizeof **event);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    LOCK_SHIM;
    *event = (struct CUevent_st){resolved(stream), resolved(stream)->n_queued};
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    LOCK_SHIM;
    if (event->stream) run_until(event->stream, event->n_queued);
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    free(event);
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    (void)mode;
    LOCK_SHIM;
    if (stream->captured) return cudaErrorIllegalState;
    stream->captured = calloc(1, sizeof *stream->captured);
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph) {
    LOCK_SHIM;
    *pGraph = stream->captured;
    stream->captured = NULL;
    return *pGraph ? cudaSuccess : cudaErrorIllegalState;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph, unsigned long long flags) {
    (void)flags;
    *pGraphExec = calloc(1, sizeof **pGraphExec);
    for (const struct work *work = graph->first; work; work = work->next)
        append(&(*pGraphExec)->list, work->run, work->data, work->size);
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
    LOCK_SHIM;
    cudaError_t status = cudaSuccess;
    shim_counts.graphs++;
    for (const struct work *work = graphExec->list.first; work && status == cudaSuccess; work = work->next)
        status = queue_work(stream, work->run, work->data, work->size);
    return status;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    while (graph->first) drop_first(graph);
    free(graph);
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) { return cudaGraphDestroy(&graphExec->list); }
