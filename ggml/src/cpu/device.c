/* The CPU as a device, and its entry in the registry. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "backend/interface.h"
#include "cpu/step.h"

/* What the kernel could give without swapping, which includes cached files. 0 if it does not say. */
static size_t available_memory(void) {
    FILE *file = fopen("/proc/meminfo", "re");
    if (!file) return 0;
    static const char key[] = "MemAvailable:";
    size_t kibibytes = 0;
    for (char line[128]; !kibibytes && fgets(line, sizeof line, file);) {
        if (strncmp(line, key, strlen(key)) == 0) kibibytes = strtoull(line + strlen(key), NULL, 10);
    }
    fclose(file);
    return kibibytes << 10;
}

static void memory(ggml_backend_dev_t device, size_t *free, size_t *total) {
    GGML_UNUSED(device);
    *total = (size_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    *free = available_memory();
}

static ggml_backend_t init_backend(ggml_backend_dev_t device, const char *params) {
    GGML_UNUSED(device);
    GGML_UNUSED(params);
    return ggml_backend_cpu_init();
}

static ggml_backend_buffer_type_t buffer_type(ggml_backend_dev_t device) {
    GGML_UNUSED(device);
    return ggml_backend_cpu_buffer_type();
}

static ggml_backend_buffer_type_t *extra_buffer_types(ggml_backend_dev_t device) { return device->context; }

static ggml_backend_buffer_t buffer_from_host_ptr(ggml_backend_dev_t device, void *ptr, size_t size) {
    GGML_UNUSED(device);
    return ggml_backend_cpu_buffer_from_ptr(ptr, size);
}

static bool supports_op(ggml_backend_dev_t device, const struct ggml_tensor *node) {
    GGML_UNUSED(device);
    return op_is_layout_only(node->op) || step_function_for(node);
}

static bool supports_buffer_type(ggml_backend_dev_t device, ggml_backend_buffer_type_t type) {
    GGML_UNUSED(device);
    return type->is_host || type == ggml_backend_cpu_packed_buffer_type();
}

static size_t device_count(ggml_backend_reg_t reg) {
    GGML_UNUSED(reg);
    return 1;
}

static ggml_backend_dev_t device_at(ggml_backend_reg_t reg, size_t index) { return index == 0 ? reg->context : NULL; }

static void *proc_address(ggml_backend_reg_t reg, const char *name) {
    GGML_UNUSED(reg);
    static const struct {
        const char *name;
        void *function;
    } functions[] = {
        {"ggml_backend_set_n_threads", ggml_backend_cpu_set_n_threads},
        {"ggml_backend_set_abort_callback", ggml_backend_cpu_set_abort_callback},
        {"ggml_backend_cpu_set_threadpool", ggml_backend_cpu_set_threadpool},
        {"ggml_backend_cpu_numa_init", ggml_numa_init},
        {"ggml_backend_cpu_is_numa", ggml_is_numa},
        {"ggml_threadpool_new", ggml_threadpool_new},
        {"ggml_threadpool_free", ggml_threadpool_free},
    };
    for (size_t i = 0; i < GGML_COUNTOF(functions); i++) {
        if (strcmp(name, functions[i].name) == 0) return functions[i].function;
    }
    return NULL;
}

static const struct device_vtable device_vtable = {
    .memory = memory,
    .init_backend = init_backend,
    .buffer_type = buffer_type,
    .extra_buffer_types = extra_buffer_types,
    .buffer_from_host_ptr = buffer_from_host_ptr,
    .supports_op = supports_op,
    .supports_buffer_type = supports_buffer_type,
};
static const struct reg_vtable reg_vtable = {device_count, device_at, proc_address};

static char description[64];
static ggml_backend_buffer_type_t extra_types[2];
static struct ggml_backend_device cpu_device;
static struct ggml_backend_reg cpu_reg = {&reg_vtable, "CPU", &cpu_device};

static void describe(void) {
    const int n_cores = ggml_cpu_default_threads();
    snprintf(description, sizeof description, "%d core%s, %s", n_cores, n_cores == 1 ? "" : "s", ggml_cpu_isa_name());
    extra_types[0] = ggml_backend_cpu_packed_buffer_type();
    cpu_device = (struct ggml_backend_device){
        &device_vtable, &cpu_reg, "CPU", description, GGML_BACKEND_DEVICE_TYPE_CPU, extra_types, NULL};
}

ggml_backend_reg_t ggml_backend_cpu_reg(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe);
    return &cpu_reg;
}
