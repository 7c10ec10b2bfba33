#include "model/machine.h"

#include <inttypes.h>
#include <stdlib.h>

#include "flags/tool.h"
#include "llama.h"

enum { MAX_PROFILE_ROWS = 128, MIB = 1 << 20 };

static const struct flag_choice numa_strategies[] = {
    {"distribute", GGML_NUMA_STRATEGY_DISTRIBUTE},
    {"isolate", GGML_NUMA_STRATEGY_ISOLATE},
    {"numactl", GGML_NUMA_STRATEGY_NUMACTL},
    {NULL, 0},
};

#define FIELD(name) FLAG_FIELD(struct machine_options, name)
static const struct flag flags[] = {
    {"--numa", "MODE", "place threads and weights on NUMA nodes", FIELD(numa), .choices = numa_strategies,
     .env = "LLAMA_ARG_NUMA"},
    {"--repack", NULL, "copy matrices into the order that kernels read fastest; results are the same", FIELD(repack),
     .negations = "-nr --no-repack", .env = "LLAMA_ARG_REPACK"},
    {"--profile", NULL, "print time, memory rate and multiply-add rate by op", FIELD(profile)},
    {"--list-devices", NULL, "print the devices and the instruction set in use", FIELD(list_devices)},
    {"--poll --poll-batch", "N", "no effect: idle threads spin briefly, then sleep", FLAG_IGNORED},
    {"--cpu-strict --cpu-strict-batch", "0|1", "no effect: taskset chooses the cores", FLAG_IGNORED},
    {"--prio --prio-batch", "N", "no effect: nice sets the priority", FLAG_IGNORED},
    {"--no-host", NULL, "no effect: weights never lie in a device's host memory", FLAG_IGNORED},
    {"-dio --direct-io", NULL, "no effect: files are read through the page cache", FLAG_IGNORED,
     .negations = "-ndio --no-direct-io"},
    REMOTE_FLAGS(struct machine_options),
};

struct machine_options machine_options_default(void) {
    return (struct machine_options){.repack = true};
}

struct flag_group machine_flags(struct machine_options *options) {
    return (struct flag_group)FLAG_GROUP("Machine", flags, options);
}

static void list_devices(void) {
    puts("Available devices:");
    for (size_t i = 0; i < ggml_backend_dev_count(); i++) {
        struct ggml_backend_dev_props device;
        ggml_backend_dev_get_props(ggml_backend_dev_get(i), &device);
        printf("  %s: %s (%zu MiB, %zu MiB free)", device.name, device.description, device.memory_total / MIB,
               device.memory_free / MIB);
        if (device.type == GGML_BACKEND_DEVICE_TYPE_CPU) {
            printf(", %s kernels, %d threads", ggml_cpu_isa_name(), ggml_cpu_default_threads());
        }
        putchar('\n');
    }
}

bool machine_start(const struct machine_options *options) {
    llama_backend_init();
    if (!remote_start(&options->remote)) return false;
    if (options->list_devices) {
        list_devices();
        exit(tool_finish(true));
    }
    ggml_cpu_profile_enable(options->profile);
    if (options->numa == GGML_NUMA_STRATEGY_DISABLED) return true;
    ggml_clear_error();
    llama_numa_init(options->numa);
    return ggml_last_error()->kind == GGML_ERROR_NONE || ggml_prefix_error("--numa");
}

static void print_profile_row(const struct ggml_cpu_profile_row *row, uint64_t total_ns) {
    const double ns = (double)GGML_MAX(row->nanoseconds, 1);
    fprintf(stderr, "%-24s %9" PRIu64 " %10.2f %6.1f%% %8.1f %9.1f\n", row->name, row->calls, ns / 1e6,
            100 * ns / (double)GGML_MAX(total_ns, 1), (double)row->bytes / ns, (double)row->multiply_adds / ns);
}

void machine_print_profile(const struct machine_options *options) {
    if (!options->profile) return;
    struct ggml_cpu_profile_row rows[MAX_PROFILE_ROWS], total = {.name = "total"};
    const size_t n_rows = ggml_cpu_profile_read(rows, GGML_COUNTOF(rows));
    for (size_t i = 0; i < n_rows; i++) {
        total.calls += rows[i].calls;
        total.nanoseconds += rows[i].nanoseconds;
        total.bytes += rows[i].bytes;
        total.multiply_adds += rows[i].multiply_adds;
    }
    fflush(stdout);
    fprintf(stderr, "\n%-24s %9s %10s %7s %8s %9s\n", "op", "calls", "ms", "share", "GB/s", "G madd/s");
    for (size_t i = 0; i < n_rows; i++) print_profile_row(&rows[i], total.nanoseconds);
    print_profile_row(&total, total.nanoseconds);
    fputc('\n', stderr);
}
