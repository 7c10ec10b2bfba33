/* How many cores the process may really use. */
#pragma once

#include <sched.h>

/* The physical cores among `cpus`, capped by the cgroup's quota. `root` goes before /sys and /proc. */
int cores_available(const char *root, const cpu_set_t *cpus);
