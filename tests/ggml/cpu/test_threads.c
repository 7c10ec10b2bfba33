/* The pool, the count of cores and NUMA, the last two on faked machines. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "cpu/threads/cores.h"
#include "cpu/threads/numa.h"
#include "cpu/threads/pool.h"
#include "support/test.h"

enum { MAX_TASKS = 200, N_THREADS = 5, N_LOOPS = 300 };

static struct ggml_threadpool *new_pool(int n_threads, uint32_t poll) {
    struct ggml_threadpool_params params = ggml_threadpool_params_default(n_threads);
    params.poll = poll;
    struct ggml_threadpool *pool = ggml_threadpool_new(&params);
    assert_ok(pool);
    return pool;
}

/* Plain writes, so that ThreadSanitizer checks the pool's ordering. */
static void count_run(void *runs, size_t task, void *memory) {
    ++*(int *)memory;
    ((int *)runs)[task]++;
}

static void *check_random_loops(void *pool) {
    struct test_rng rng = {7};
    for (int loop = 0; loop < N_LOOPS; loop++) {
        int runs[MAX_TASKS] = {0};
        const size_t n_tasks = test_random_below(&rng, MAX_TASKS);
        pool_acquire(pool, 1 + (int)test_random_below(&rng, N_THREADS));
        if (pool_reserve_thread_memory(pool, sizeof(int))) pool_run(pool, n_tasks, count_run, runs);
        pool_release(pool);
        for (size_t task = 0; task < MAX_TASKS; task++) {
            if (runs[task] != (task < n_tasks)) return "a task did not run exactly once";
        }
    }
    return NULL;
}

static void every_task_runs_once_for_two_callers(void **state) {
    (void)state;
    for (uint32_t poll = 0; poll < 2; poll++) {
        struct ggml_threadpool *pool = new_pool(N_THREADS, poll);
        pthread_t other;
        assert_int_equal(pthread_create(&other, NULL, check_random_loops, pool), 0);
        void *own_fault = check_random_loops(pool), *other_fault;
        pthread_join(other, &other_fault);
        ggml_threadpool_free(pool);
        assert_null(own_fault);
        assert_null(other_fault);
    }
}

/* The first task ends only after all others, those of its own thread's stretch included. */
static void stall_first(void *n_done, size_t task, void *memory) {
    (void)memory;
    while (task == 0 && atomic_load((atomic_int *)n_done) < MAX_TASKS - 1) sched_yield();
    atomic_fetch_add((atomic_int *)n_done, 1);
}

static void others_take_over_from_a_stalled_thread(void **state) {
    (void)state;
    struct ggml_threadpool *pool = new_pool(2, 0);
    atomic_int n_done = 0;
    pool_acquire(pool, 2);
    pool_run(pool, MAX_TASKS, stall_first, &n_done);
    pool_release(pool);
    ggml_threadpool_free(pool);
    assert_int_equal(n_done, MAX_TASKS);
}

static void a_pool_refuses_bad_counts(void **state) {
    (void)state;
    struct ggml_threadpool_params params = ggml_threadpool_params_default(0);
    assert_null(ggml_threadpool_new(&params));
    assert_error(GGML_ERROR_INVALID, "not 0");
}

static cpu_set_t cpu_range(int first, int end) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (int cpu = first; cpu < end; cpu++) CPU_SET(cpu, &cpus);
    return cpus;
}

static void write_with_folders(const char *name, const char *text) {
    char folder[256];
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - name), name);
        mkdir(test_scratch_path(folder), 0700);
    }
    test_write_file(name, text, strlen(text));
}

static void cores_follow_siblings_affinity_and_quota(void **state) {
    (void)state;
    for (int cpu = 0; cpu < 16; cpu++) {
        char name[128], siblings[32];
        snprintf(name, sizeof name, "root/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
        snprintf(siblings, sizeof siblings, "%d,%d\n", cpu % 8, cpu % 8 + 8);
        write_with_folders(name, siblings);
    }
    const char *root = test_scratch_path("root");
    const cpu_set_t all = cpu_range(0, 16), some = cpu_range(6, 9);
    assert_int_equal(cores_available(root, &all), 8);
    assert_int_equal(cores_available(root, &some), 3);

    write_with_folders("root/proc/self/cgroup", "0::/outer/inner\n");
    write_with_folders("root/sys/fs/cgroup/outer/inner/cpu.max", "max 100000\n");
    write_with_folders("root/sys/fs/cgroup/outer/cpu.max", "450000 100000\n");
    assert_int_equal(cores_available(root, &all), 5);

    write_with_folders("root/proc/self/cgroup", "4:memory:/other\n3:cpu,cpuacct:/old\n");
    write_with_folders("root/sys/fs/cgroup/cpu/old/cpu.cfs_quota_us", "200000\n");
    write_with_folders("root/sys/fs/cgroup/cpu/old/cpu.cfs_period_us", "100000\n");
    assert_int_equal(cores_available(root, &all), 2);
}

static void strategies_select_their_nodes(void **state) {
    (void)state;
    const struct nodes machine = {
        4, {0, 1, 2, 3}, {cpu_range(0, 4), cpu_range(4, 8), cpu_range(0, 0), cpu_range(8, 12)}};
    const cpu_set_t allowed = cpu_range(6, 9), allowed_of_node_1 = cpu_range(6, 8);
    struct nodes selected;

    nodes_select(&machine, GGML_NUMA_STRATEGY_DISTRIBUTE, &allowed, 5, &selected);
    assert_int_equal(selected.count, 3);
    assert_memory_equal(selected.ids, ((int[]){0, 1, 3}), 3 * sizeof(int));

    nodes_select(&machine, GGML_NUMA_STRATEGY_ISOLATE, &allowed, 5, &selected);
    assert_int_equal(selected.count, 1);
    assert_true(selected.ids[0] == 1 && CPU_EQUAL(&selected.cpus[0], &machine.cpus[1]));

    nodes_select(&machine, GGML_NUMA_STRATEGY_NUMACTL, &allowed, 5, &selected);
    assert_int_equal(selected.count, 2);
    assert_true(selected.ids[1] == 3 && CPU_EQUAL(&selected.cpus[0], &allowed_of_node_1));
}

static void a_threads_tiles_lie_on_its_node(void **state) {
    (void)state;
    struct test_rng rng = {3};
    for (int round = 0; round < 200; round++) {
        const int n_nodes = 1 + (int)test_random_below(&rng, 8);
        const int n_threads = n_nodes * (1 + (int)test_random_below(&rng, 12));
        const size_t n_tiles = n_threads + test_random_below(&rng, 2000);
        for (int thread = 0; thread < n_threads; thread++) {
            const int node = node_of_thread(thread, n_threads, n_nodes);
            assert_true(share_start(n_tiles, thread, n_threads) >= share_start(n_tiles, node, n_nodes));
            assert_true(share_start(n_tiles, thread + 1, n_threads) <= share_start(n_tiles, node + 1, n_nodes));
        }
    }
}

/* Each of the two tasks waits for the other, so that they run on different threads. */
static void note_niceness(void *notes, size_t task, void *memory) {
    (void)memory;
    atomic_int *niceness = notes;
    niceness[task] = getpriority(PRIO_PROCESS, 0);
    while (niceness[1 - task] == INT32_MAX) sched_yield();
}

static void a_low_priority_reaches_the_workers(void **state) {
    (void)state;
    struct ggml_threadpool_params params = ggml_threadpool_params_default(2);
    params.prio = GGML_SCHED_PRIO_LOW;
    struct ggml_threadpool *pool = ggml_threadpool_new(&params);
    atomic_int niceness[] = {INT32_MAX, INT32_MAX};
    const int own = getpriority(PRIO_PROCESS, 0);
    pool_acquire(pool, 2);
    pool_run(pool, 2, note_niceness, niceness);
    pool_release(pool);
    assert_int_equal(niceness[0] + niceness[1], own + GGML_MIN(own + 5, 19));
    ggml_threadpool_free(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_task_runs_once_for_two_callers),
        cmocka_unit_test(others_take_over_from_a_stalled_thread),
        cmocka_unit_test(a_pool_refuses_bad_counts),
        cmocka_unit_test(cores_follow_siblings_affinity_and_quota),
        cmocka_unit_test(strategies_select_their_nodes),
        cmocka_unit_test(a_threads_tiles_lie_on_its_node),
        cmocka_unit_test(a_low_priority_reaches_the_workers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
