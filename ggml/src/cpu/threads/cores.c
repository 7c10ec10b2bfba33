#include "cpu/threads/cores.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "ggml.h"

GGML_ATTRIBUTE_FORMAT(1, 2) static FILE *open_path(const char *format, ...) {
    char path[PATH_MAX];
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(path, sizeof path, format, args);
    va_end(args);
    return length < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* Reads the first two numbers of `file`, if it is open, and closes it. A missing number is -1. */
static long read_numbers(FILE *file, long *second) {
    char line[64] = "", *after_first, *after_second;
    if (file) {
        if (!fgets(line, sizeof line, file)) line[0] = '\0';
        fclose(file);
    }
    const long first = strtol(line, &after_first, 10), next = strtol(after_first, &after_second, 10);
    if (second) *second = after_second > after_first ? next : -1;
    return after_first > line ? first : -1;
}

static int count_cores(const char *root, const cpu_set_t *cpus) {
    cpu_set_t cores; /* each by the first of its hardware threads */
    CPU_ZERO(&cores);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, cpus)) continue;
        const long first =
            read_numbers(open_path("%s/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", root, cpu), NULL);
        CPU_SET(first >= 0 ? first : cpu, &cores);
    }
    return CPU_COUNT(&cores);
}

/* The quota of one group in whole cores, in either version of cgroups. */
static long group_quota(const char *root, const char *group) {
    long period;
    long quota = read_numbers(open_path("%s/sys/fs/cgroup%s/cpu.max", root, group), &period);
    if (quota <= 0) {
        quota = read_numbers(open_path("%s/sys/fs/cgroup/cpu%s/cpu.cfs_quota_us", root, group), NULL);
        period = read_numbers(open_path("%s/sys/fs/cgroup/cpu%s/cpu.cfs_period_us", root, group), NULL);
    }
    return quota > 0 && period > 0 ? GGML_CEIL_DIV(quota, period) : LONG_MAX;
}

/* The tightest quota of the process's groups and their ancestors. */
static long tightest_quota(const char *root) {
    long quota = group_quota(root, "");
    FILE *groups = open_path("%s/proc/self/cgroup", root);
    if (!groups) return quota;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, groups)) {
        char *group = strchr(line, '/');
        if (!group || !(strstr(line, "::/") || strstr(line, ":cpu,") || strstr(line, ":cpu:"))) continue;
        for (char *end = strchrnul(group, '\n'); end && end > group + 1; end = strrchr(group, '/')) {
            *end = '\0';
            const long own = group_quota(root, group);
            quota = GGML_MIN(quota, own);
        }
    }
    fclose(groups);
    return quota;
}

int cores_available(const char *root, const cpu_set_t *cpus) {
    const long cores = count_cores(root, cpus), quota = tightest_quota(root);
    return (int)GGML_MAX(1, GGML_MIN(GGML_MIN(cores, quota), GGML_MAX_N_THREADS));
}
