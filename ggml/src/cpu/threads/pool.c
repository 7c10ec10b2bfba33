#include "cpu/threads/pool.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "backend/host_memory.h"
#include "cpu/threads/numa.h"

enum {
    APART = 128, /* bytes between values that different threads write */
    DEFAULT_POLL = 50,
    SPINS_PER_YIELD = 2048, /* about 40 microseconds; yielding lets a thread that shares the core finish its task */
    YIELDS_PER_POLL = 2,
    NICENESS_PER_PRIORITY = -5,
};

struct work_memory {
    void *data;
    size_t size;
};

struct worker {
    _Alignas(APART) _Atomic uint64_t tasks; /* those not yet taken: the first in the low half, the end in the high */
    _Alignas(APART) struct ggml_threadpool *pool;
    pthread_t thread;
    struct work_memory memory;
};

struct ggml_threadpool {
    /* The current loop. It may be read after taking one of its tasks, since it cannot end before that is done. */
    _Alignas(APART) atomic_uint loop_number;
    atomic_int n_active;
    pool_task *task;
    void *context;
    _Alignas(APART) atomic_size_t n_unfinished;

    _Alignas(APART) atomic_int n_asleep;
    atomic_bool paused, stopping;
    pthread_mutex_t sleep_lock, compute_lock;
    pthread_cond_t wake;

    struct ggml_threadpool_params params;
    struct work_memory shared;
    cpu_set_t caller_cpus;
    bool caller_is_bound;
    int n_started;
    struct worker workers[]; /* the first is the caller */
};

static void relax(unsigned spins) {
    if (spins % SPINS_PER_YIELD == 0) sched_yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* The owner takes from the front, which keeps its reads of memory in one stream. */
static bool take_task(struct worker *worker, bool is_owner, size_t *task) {
    uint64_t tasks = atomic_load_explicit(&worker->tasks, memory_order_relaxed);
    while ((uint32_t)tasks < tasks >> 32) {
        const uint64_t rest = is_owner ? tasks + 1 : tasks - (1ULL << 32);
        if (!atomic_compare_exchange_weak(&worker->tasks, &tasks, rest)) continue;
        *task = is_owner ? (uint32_t)tasks : rest >> 32;
        return true;
    }
    return false;
}

static void run_tasks(struct worker *self) {
    struct ggml_threadpool *pool = self->pool;
    const int index = (int)(self - pool->workers), n_active = pool->n_active;
    size_t n_done = 0, task;
    for (int i = 0; i < n_active; i++) {
        struct worker *owner = &pool->workers[(index + i) % n_active];
        for (; take_task(owner, owner == self, &task); n_done++) pool->task(pool->context, task, self->memory.data);
    }
    if (n_done) atomic_fetch_sub(&pool->n_unfinished, n_done);
}

static bool is_active(const struct worker *self) { return self - self->pool->workers < self->pool->n_active; }

static void wait_for_loop(struct worker *self, unsigned seen) {
    struct ggml_threadpool *pool = self->pool;
    const unsigned n_spins = is_active(self) ? pool->params.poll * YIELDS_PER_POLL * SPINS_PER_YIELD : 0;
    for (unsigned spins = 1; spins <= n_spins && !pool->paused; spins++) {
        if (pool->loop_number != seen) return;
        relax(spins);
    }
    pthread_mutex_lock(&pool->sleep_lock);
    pool->n_asleep++;
    while (pool->loop_number == seen) pthread_cond_wait(&pool->wake, &pool->sleep_lock);
    pool->n_asleep--;
    pthread_mutex_unlock(&pool->sleep_lock);
}

static void announce_loop(struct ggml_threadpool *pool) {
    pool->loop_number++;
    if (pool->n_asleep == 0) return;
    pthread_mutex_lock(&pool->sleep_lock);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->sleep_lock);
}

/* Where thread `index` should run; false means anywhere. */
static bool cpus_of_thread(const struct ggml_threadpool_params *params, int index, cpu_set_t *cpus) {
    int listed[GGML_MAX_N_THREADS], n_listed = 0;
    for (int cpu = 0; cpu < GGML_MAX_N_THREADS; cpu++) {
        if (params->cpumask[cpu]) listed[n_listed++] = cpu;
    }
    CPU_ZERO(cpus);
    for (int i = 0; i < n_listed; i++) {
        if (!params->strict_cpu || i == index % n_listed) CPU_SET(listed[i], cpus);
    }
    const struct nodes *nodes = nodes_in_use();
    if (!n_listed && nodes->count) *cpus = nodes->cpus[node_of_thread(index, params->n_threads, nodes->count)];
    return n_listed || nodes->count;
}

/* On Linux, niceness belongs to the thread. */
static void take_priority(const struct worker *self) {
    const int change = NICENESS_PER_PRIORITY * self->pool->params.prio;
    if (change == 0 || setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + change) == 0) return;
    if (self != &self->pool->workers[1]) return; /* one warning serves the pool */
    ggml_log_line(GGML_LOG_LEVEL_WARN, "the threads keep their priority: %s", strerror(errno));
}

static void *work(void *argument) {
    struct worker *self = argument;
    struct ggml_threadpool *pool = self->pool;
    cpu_set_t cpus;
    if (cpus_of_thread(&pool->params, (int)(self - pool->workers), &cpus)) sched_setaffinity(0, sizeof cpus, &cpus);
    take_priority(self);

    for (unsigned seen = 0;;) {
        wait_for_loop(self, seen);
        seen = pool->loop_number;
        if (pool->stopping) return NULL;
        if (is_active(self)) run_tasks(self);
    }
}

void pool_run(struct ggml_threadpool *pool, size_t n_tasks, pool_task *task, void *context) {
    const size_t n_active = pool->n_active;
    if (n_tasks <= 1 || n_active == 1) {
        for (size_t i = 0; i < n_tasks; i++) task(context, i, pool->workers[0].memory.data);
        return;
    }
    pool->task = task;
    pool->context = context;
    atomic_store_explicit(&pool->n_unfinished, n_tasks, memory_order_relaxed);
    for (size_t i = 0; i < n_active; i++) {
        const uint64_t first = share_start(n_tasks, i, n_active), end = share_start(n_tasks, i + 1, n_active);
        atomic_store_explicit(&pool->workers[i].tasks, first | end << 32, memory_order_release);
    }
    announce_loop(pool);
    run_tasks(pool->workers);
    for (unsigned spins = 1; pool->n_unfinished > 0; spins++) relax(spins);
}

void pool_acquire(struct ggml_threadpool *pool, int n_threads) {
    pthread_mutex_lock(&pool->compute_lock);
    pool->n_active = GGML_MAX(1, GGML_MIN(n_threads, pool->params.n_threads));
    pool->paused = false;
    cpu_set_t cpus;
    pool->caller_is_bound = cpus_of_thread(&pool->params, 0, &cpus) &&
                            sched_getaffinity(0, sizeof cpus, &pool->caller_cpus) == 0 &&
                            sched_setaffinity(0, sizeof cpus, &cpus) == 0;
}

void pool_release(struct ggml_threadpool *pool) {
    if (pool->caller_is_bound) sched_setaffinity(0, sizeof pool->caller_cpus, &pool->caller_cpus);
    pthread_mutex_unlock(&pool->compute_lock);
}

size_t pool_n_threads(const struct ggml_threadpool *pool) { return pool->n_active; }

static bool reserve(struct work_memory *memory, size_t size) {
    if (memory->data && size <= memory->size) return true;
    host_memory_free(memory->data, memory->size);
    memory->data = host_memory_alloc(size);
    memory->size = size;
    return memory->data;
}

/* For every thread, since one that is late to leave an earlier compute may still take a task. */
bool pool_reserve_thread_memory(struct ggml_threadpool *pool, size_t size) {
    for (int i = 0; i < pool->params.n_threads; i++) {
        if (!reserve(&pool->workers[i].memory, size)) return false;
    }
    return true;
}

void *pool_shared_memory(struct ggml_threadpool *pool, size_t size) {
    return reserve(&pool->shared, size) ? pool->shared.data : NULL;
}

struct ggml_threadpool_params ggml_threadpool_params_default(int n_threads) {
    return (struct ggml_threadpool_params){.n_threads = n_threads, .poll = DEFAULT_POLL};
}

void ggml_threadpool_params_init(struct ggml_threadpool_params *params, int n_threads) {
    if (params) *params = ggml_threadpool_params_default(n_threads);
}

bool ggml_threadpool_params_match(const struct ggml_threadpool_params *a, const struct ggml_threadpool_params *b) {
    return a && b && a->n_threads == b->n_threads && a->prio == b->prio && a->poll == b->poll &&
           a->strict_cpu == b->strict_cpu && memcmp(a->cpumask, b->cpumask, sizeof a->cpumask) == 0;
}

static bool check_params(const struct ggml_threadpool_params *params) {
    const int n_threads = params ? params->n_threads : 0;
    if (n_threads < 1 || n_threads > GGML_MAX_N_THREADS) {
        return ggml_set_error(GGML_ERROR_INVALID, "a pool has 1 to %d threads, not %d", GGML_MAX_N_THREADS, n_threads);
    }
    if (params->poll > 100) return ggml_set_error(GGML_ERROR_INVALID, "poll is 0 to 100, not %u", params->poll);
    return (params->prio >= GGML_SCHED_PRIO_LOW && params->prio <= GGML_SCHED_PRIO_REALTIME) ||
           ggml_set_error(GGML_ERROR_INVALID, "%d is not a priority", (int)params->prio);
}

struct ggml_threadpool *ggml_threadpool_new(struct ggml_threadpool_params *params) {
    if (!check_params(params)) return NULL;
    const size_t size = sizeof(struct ggml_threadpool) + params->n_threads * sizeof(struct worker);
    struct ggml_threadpool *pool = aligned_alloc(APART, size);
    if (!pool) {
        ggml_set_error(GGML_ERROR_NO_MEMORY, "out of memory for a pool of %d threads", params->n_threads);
        return NULL;
    }
    memset(pool, 0, size);
    pool->params = *params;
    pthread_mutex_init(&pool->sleep_lock, NULL);
    pthread_mutex_init(&pool->compute_lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
    for (int i = 0; i < params->n_threads; i++) pool->workers[i].pool = pool;

    for (pool->n_started = 1; pool->n_started < params->n_threads; pool->n_started++) {
        struct worker *worker = &pool->workers[pool->n_started];
        const int error = pthread_create(&worker->thread, NULL, work, worker);
        if (!error) continue;
        ggml_set_error(GGML_ERROR_NO_MEMORY, "cannot start %d threads: %s", params->n_threads, strerror(error));
        ggml_threadpool_free(pool);
        return NULL;
    }
    return pool;
}

void ggml_threadpool_free(struct ggml_threadpool *threadpool) {
    if (!threadpool) return;
    threadpool->stopping = true;
    announce_loop(threadpool);
    for (int i = 0; i < threadpool->n_started; i++) {
        if (i > 0) pthread_join(threadpool->workers[i].thread, NULL);
        host_memory_free(threadpool->workers[i].memory.data, threadpool->workers[i].memory.size);
    }
    host_memory_free(threadpool->shared.data, threadpool->shared.size);
    pthread_cond_destroy(&threadpool->wake);
    pthread_mutex_destroy(&threadpool->compute_lock);
    pthread_mutex_destroy(&threadpool->sleep_lock);
    free(threadpool);
}

int ggml_threadpool_get_n_threads(struct ggml_threadpool *threadpool) {
    return threadpool ? threadpool->params.n_threads : 0;
}

void ggml_threadpool_pause(struct ggml_threadpool *threadpool) {
    if (threadpool) threadpool->paused = true;
}

void ggml_threadpool_resume(struct ggml_threadpool *threadpool) {
    if (threadpool) threadpool->paused = false;
}
