#include "cpu/threads/numa.h"

#include <unistd.h>

#include "cpu/threads/cores.h"

static struct nodes in_use;

const struct nodes *nodes_in_use(void) { return &in_use; }
bool ggml_is_numa(void) { return in_use.count > 1; }

void nodes_select(const struct nodes *machine, enum ggml_numa_strategy strategy, const cpu_set_t *allowed, int cpu,
                  struct nodes *selected) {
    selected->count = 0;
    for (int node = 0; node < machine->count; node++) {
        cpu_set_t cpus = machine->cpus[node];
        if (strategy == GGML_NUMA_STRATEGY_ISOLATE && !CPU_ISSET(cpu, &cpus)) continue;
        if (strategy == GGML_NUMA_STRATEGY_NUMACTL) CPU_AND(&cpus, &cpus, allowed);
        if (CPU_COUNT(&cpus) == 0) continue;
        selected->ids[selected->count] = machine->ids[node];
        selected->cpus[selected->count++] = cpus;
    }
}

int ggml_cpu_default_threads(void) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    if (in_use.count == 0) sched_getaffinity(0, sizeof cpus, &cpus);
    for (int node = 0; node < in_use.count; node++) CPU_OR(&cpus, &cpus, &in_use.cpus[node]);
    return cores_available("", &cpus);
}

#ifdef GGML_HAS_LIBNUMA
#include <numa.h>
#include <numaif.h>

static bool read_machine(struct nodes *machine) {
    if (numa_available() < 0) return ggml_set_error(GGML_ERROR_UNSUPPORTED, "this system does not support NUMA");
    machine->count = GGML_MIN(numa_max_node() + 1, MAX_NODES);
    for (int node = 0; node < machine->count; node++) machine->ids[node] = node;
    for (int cpu = 0; cpu < GGML_MIN(numa_num_configured_cpus(), CPU_SETSIZE); cpu++) {
        const int node = numa_node_of_cpu(cpu);
        if (node >= 0 && node < machine->count) CPU_SET(cpu, &machine->cpus[node]);
    }
    return true;
}

/* Only a preference: a full node or a refusal costs speed, and nothing else. */
static void prefer_nodes(char *begin, char *end, unsigned long mask) {
    const uintptr_t page = sysconf(_SC_PAGESIZE);
    begin -= (uintptr_t)begin % page;
    end -= (uintptr_t)end % page;
    if (begin < end)
        mbind(begin, end - begin, mask & (mask - 1) ? MPOL_INTERLEAVE : MPOL_PREFERRED, &mask, MAX_NODES + 1, 0);
}
#else
static bool read_machine(struct nodes *machine) {
    GGML_UNUSED(machine);
    return ggml_set_error(GGML_ERROR_UNSUPPORTED, "NUMA needs a build with libnuma");
}

static void prefer_nodes(char *begin, char *end, unsigned long mask) { GGML_UNUSED(begin && end && mask); }
#endif

void nodes_place(void *memory, size_t size, bool interleave) {
    char *bytes = memory;
    unsigned long all = 0;
    for (int node = 0; node < in_use.count; node++) {
        all |= 1UL << in_use.ids[node];
        if (interleave) continue;
        prefer_nodes(bytes + share_start(size, node, in_use.count), bytes + share_start(size, node + 1, in_use.count),
                     1UL << in_use.ids[node]);
    }
    if (interleave && all) prefer_nodes(bytes, bytes + size, all);
}

void ggml_numa_init(enum ggml_numa_strategy numa) {
    if (numa == GGML_NUMA_STRATEGY_DISABLED) return;
    if ((unsigned)numa > GGML_NUMA_STRATEGY_NUMACTL) {
        ggml_set_error(GGML_ERROR_UNSUPPORTED, "NUMA strategy %d is not supported", (int)numa);
        return;
    }
    struct nodes machine = {0};
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    sched_getaffinity(0, sizeof allowed, &allowed);
    if (read_machine(&machine)) nodes_select(&machine, numa, &allowed, sched_getcpu(), &in_use);
}
