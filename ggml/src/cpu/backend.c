/* The CPU backend, and computing without one. */
#include <stdlib.h>

#include "backend/interface.h"
#include "core/graph.h"
#include "cpu/plan.h"

struct cpu_backend {
    struct ggml_backend backend;
    struct ggml_cplan settings;
    struct ggml_threadpool *own_pool; /* made when first needed, and replaced when too small */
};

static enum ggml_status compute(const struct cpu_plan *plan, struct ggml_cplan settings, struct ggml_threadpool **own) {
    if (!settings.threadpool) {
        /* Threads are bound to NUMA nodes by their share of the whole pool. */
        const int n_threads = ggml_threadpool_get_n_threads(*own);
        if (n_threads < settings.n_threads || (ggml_is_numa() && n_threads > settings.n_threads)) {
            struct ggml_threadpool_params params = ggml_threadpool_params_default(settings.n_threads);
            ggml_threadpool_free(*own);
            *own = ggml_threadpool_new(&params);
        }
        settings.threadpool = *own;
    }
    return settings.threadpool ? cpu_plan_compute(plan, &settings) : GGML_STATUS_ALLOC_FAILED;
}

static int thread_count(int n_threads) {
    return n_threads > 0 ? GGML_MIN(n_threads, GGML_MAX_N_THREADS) : ggml_cpu_default_threads();
}

struct ggml_cplan ggml_graph_plan(const struct ggml_cgraph *cgraph, int n_threads, struct ggml_threadpool *threadpool) {
    GGML_UNUSED(cgraph);
    if (n_threads <= 0) n_threads = ggml_threadpool_get_n_threads(threadpool);
    return (struct ggml_cplan){.n_threads = thread_count(n_threads), .threadpool = threadpool};
}

enum ggml_status ggml_graph_compute(struct ggml_cgraph *cgraph, struct ggml_cplan *cplan) {
    struct cpu_plan *plan = cgraph_check_ready(cgraph) ? cpu_plan_create(cgraph) : NULL;
    if (!plan) return GGML_STATUS_FAILED;
    struct ggml_cplan settings = cplan ? *cplan : (struct ggml_cplan){0};
    settings.n_threads = thread_count(settings.n_threads);
    struct ggml_threadpool *own_pool = NULL;
    const enum ggml_status status = compute(plan, settings, &own_pool);
    ggml_threadpool_free(own_pool);
    free(plan);
    return status;
}

enum ggml_status ggml_graph_compute_with_ctx(struct ggml_context *ctx, struct ggml_cgraph *cgraph, int n_threads) {
    GGML_UNUSED(ctx);
    return ggml_graph_compute(cgraph, &(struct ggml_cplan){.n_threads = n_threads});
}

static void free_backend(ggml_backend_t backend) {
    struct cpu_backend *cpu = backend->context;
    ggml_threadpool_free(cpu->own_pool);
    free(cpu);
}

static void *create_plan(ggml_backend_t backend, const struct ggml_cgraph *graph) {
    GGML_UNUSED(backend);
    return cpu_plan_create(graph);
}

static enum ggml_status compute_plan(ggml_backend_t backend, void *plan) {
    struct cpu_backend *cpu = backend->context;
    return compute(plan, cpu->settings, &cpu->own_pool);
}

static void free_plan(ggml_backend_t backend, void *plan) {
    GGML_UNUSED(backend);
    free(plan);
}

static const struct backend_vtable vtable = {.free = free_backend,
                                             .graph_plan_create = create_plan,
                                             .graph_plan_compute = compute_plan,
                                             .graph_plan_free = free_plan};

ggml_backend_t ggml_backend_cpu_init(void) {
    static ggml_guid guid = "cria cpu backend";
    struct cpu_backend *cpu = ggml_heap_alloc(1, sizeof *cpu);
    if (!cpu) return NULL;
    cpu->backend = (struct ggml_backend){&vtable, &guid, ggml_backend_reg_dev_get(ggml_backend_cpu_reg(), 0), cpu};
    cpu->settings.n_threads = ggml_cpu_default_threads();
    return &cpu->backend;
}

bool ggml_backend_is_cpu(ggml_backend_t backend) { return backend && backend->vtable == &vtable; }

static struct ggml_cplan *settings_of(ggml_backend_t backend) {
    if (ggml_backend_is_cpu(backend)) return &((struct cpu_backend *)backend->context)->settings;
    ggml_set_error(GGML_ERROR_INVALID, "this setting needs the CPU backend");
    return NULL;
}

void ggml_backend_cpu_set_n_threads(ggml_backend_t backend_cpu, int n_threads) {
    struct ggml_cplan *settings = settings_of(backend_cpu);
    if (settings) settings->n_threads = thread_count(n_threads);
}

void ggml_backend_cpu_set_threadpool(ggml_backend_t backend_cpu, ggml_threadpool_t threadpool) {
    struct ggml_cplan *settings = settings_of(backend_cpu);
    if (settings) settings->threadpool = threadpool;
}

void ggml_backend_cpu_set_abort_callback(ggml_backend_t backend_cpu, ggml_abort_callback abort_callback,
                                         void *abort_callback_data) {
    struct ggml_cplan *settings = settings_of(backend_cpu);
    if (!settings) return;
    settings->abort_callback = abort_callback;
    settings->abort_callback_data = abort_callback_data;
}

void ggml_backend_cpu_set_use_ref(ggml_backend_t backend_cpu, bool use_ref) {
    struct ggml_cplan *settings = settings_of(backend_cpu);
    if (settings) settings->use_ref = use_ref;
}
