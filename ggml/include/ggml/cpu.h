/* The CPU backend. Its results do not depend on the thread count, the batch, the weights' buffer type or the
 * instruction set. */
#ifndef GGML_CPU_H
#define GGML_CPU_H

#include "device.h"

GGML_BEGIN_DECLS

/* The best instruction set that both this CPU and GGML_CPU_ISA allow, such as "avx2". It is chosen once. */
GGML_API const char *ggml_cpu_isa_name(void);
GGML_API void ggml_cpu_init(void);

/* The physical cores that this process may use, given its affinity and its cgroup's quota. */
GGML_API int ggml_cpu_default_threads(void);

/* Writes to `s` the dot product of `n` values of `x` and `y`. `nrc` must be 1, and the strides are then not used. */
typedef void (*ggml_vec_dot_t)(int n, float *GGML_RESTRICT s, size_t bs, const void *GGML_RESTRICT x, size_t bx,
                               const void *GGML_RESTRICT y, size_t by, int nrc);

/* The functions are NULL for a type that holds no weights. */
struct ggml_type_traits_cpu {
    ggml_from_float_t from_float;
    ggml_vec_dot_t vec_dot;      /* plain code; ggml_mul_mat is many times faster */
    enum ggml_type vec_dot_type; /* of `y`: the type itself for floats, and otherwise F32 */
    int64_t nrows;               /* 1 */
};

/* Never NULL. */
GGML_API const struct ggml_type_traits_cpu *ggml_get_type_traits_cpu(enum ggml_type type);

/* Thread pools */

#define GGML_MAX_N_THREADS 512
#define GGML_DEFAULT_N_THREADS 4

enum ggml_sched_priority {
    GGML_SCHED_PRIO_LOW = -1,
    GGML_SCHED_PRIO_NORMAL,
    GGML_SCHED_PRIO_MEDIUM,
    GGML_SCHED_PRIO_HIGH,
    GGML_SCHED_PRIO_REALTIME,
};

struct ggml_threadpool_params {
    bool cpumask[GGML_MAX_N_THREADS]; /* where workers may run; all false means anywhere */
    int n_threads;                    /* counts the thread that calls compute */
    enum ggml_sched_priority prio;    /* of the workers; raising it needs privileges, or logs a warning */
    uint32_t poll;                    /* 0 to 100: how long an idle worker spins before it sleeps */
    bool strict_cpu;                  /* gives each worker one CPU of the mask */
    bool paused;                      /* has no effect: workers sleep until there is work */
};

typedef struct ggml_threadpool *ggml_threadpool_t;

GGML_API struct ggml_threadpool_params ggml_threadpool_params_default(int n_threads);
GGML_API void ggml_threadpool_params_init(struct ggml_threadpool_params *params, int n_threads);
GGML_API bool ggml_threadpool_params_match(const struct ggml_threadpool_params *a,
                                           const struct ggml_threadpool_params *b);

/* A pool computes one graph at a time; further callers wait. */
GGML_API struct ggml_threadpool *ggml_threadpool_new(struct ggml_threadpool_params *params);
GGML_API void ggml_threadpool_free(struct ggml_threadpool *threadpool);
GGML_API int ggml_threadpool_get_n_threads(struct ggml_threadpool *threadpool);

/* Makes idle workers sleep at once, until the next compute or ggml_threadpool_resume. */
GGML_API void ggml_threadpool_pause(struct ggml_threadpool *threadpool);
GGML_API void ggml_threadpool_resume(struct ggml_threadpool *threadpool);

/* NUMA */

enum ggml_numa_strategy {
    GGML_NUMA_STRATEGY_DISABLED = 0,
    GGML_NUMA_STRATEGY_DISTRIBUTE = 1, /* use every node */
    GGML_NUMA_STRATEGY_ISOLATE = 2,    /* use only the node that the caller runs on */
    GGML_NUMA_STRATEGY_NUMACTL = 3,    /* use the CPUs that the process was started with */
    GGML_NUMA_STRATEGY_MIRROR = 4,     /* not supported */
    GGML_NUMA_STRATEGY_COUNT,
};

/* Call it once, before any pool or packed buffer exists. Threads are then bound to nodes, each packed matrix is divided
 * among the nodes, and threads take their own node's rows first. A failure leaves NUMA off and sets the error. */
GGML_API void ggml_numa_init(enum ggml_numa_strategy numa);
GGML_API bool ggml_is_numa(void);

/* The backend */

GGML_API ggml_backend_reg_t ggml_backend_cpu_reg(void);
GGML_API ggml_backend_t ggml_backend_cpu_init(void);
GGML_API bool ggml_backend_is_cpu(ggml_backend_t backend);

/* A backend starts with ggml_cpu_default_threads() threads in a pool of its own. Zero or less means that default. */
GGML_API void ggml_backend_cpu_set_n_threads(ggml_backend_t backend_cpu, int n_threads);

/* Uses the caller's pool, which must outlive that use, or the backend's own again if NULL. */
GGML_API void ggml_backend_cpu_set_threadpool(ggml_backend_t backend_cpu, ggml_threadpool_t threadpool);

/* The computing thread calls `abort_callback` between ops; true ends the compute with GGML_STATUS_ABORTED. */
GGML_API void ggml_backend_cpu_set_abort_callback(ggml_backend_t backend_cpu, ggml_abort_callback abort_callback,
                                                  void *abort_callback_data);

/* Has no effect: every kernel gives the bits of the plain one. */
GGML_API void ggml_backend_cpu_set_use_ref(ggml_backend_t backend_cpu, bool use_ref);

/* Holds weight matrices in the order that the kernels read fastest, at their usual size. Such a tensor may only be the
 * first operand of mul_mat, mul_mat_id and get_rows, whole. ggml_backend_tensor_set and _get see the usual layout;
 * threads may set disjoint ranges at once if those start and end on multiples of 64 rows. */
GGML_API ggml_backend_buffer_type_t ggml_backend_cpu_packed_buffer_type(void);

/* Computing without a backend */

struct ggml_cplan {
    size_t work_size; /* always 0: the pool owns its work memory */
    uint8_t *work_data;
    int n_threads;
    struct ggml_threadpool *threadpool; /* NULL makes one for the call */
    ggml_abort_callback abort_callback;
    void *abort_callback_data;
    bool use_ref; /* has no effect: every kernel gives the same bits */
};

GGML_API struct ggml_cplan ggml_graph_plan(const struct ggml_cgraph *cgraph, int n_threads,
                                           struct ggml_threadpool *threadpool);
GGML_API enum ggml_status ggml_graph_compute(struct ggml_cgraph *cgraph, struct ggml_cplan *cplan);
GGML_API enum ggml_status ggml_graph_compute_with_ctx(struct ggml_context *ctx, struct ggml_cgraph *cgraph,
                                                      int n_threads);

/* Profiling */

/* Totals for one op; products are listed by weight type, as in "mul_mat q4_K". Fused ops count toward their first. */
struct ggml_cpu_profile_row {
    char name[32];
    uint64_t calls;
    uint64_t nanoseconds;
    uint64_t bytes; /* of operands and results */
    uint64_t multiply_adds;
};

/* Clears the totals, and starts or stops counting every CPU compute of the process. */
GGML_API void ggml_cpu_profile_enable(bool enable);

/* Fills at most `capacity` rows, the slowest first, and returns how many it filled. */
GGML_API size_t ggml_cpu_profile_read(struct ggml_cpu_profile_row *rows, size_t capacity);

GGML_END_DECLS

#endif
