#include "backend/modules.h"

#include <pthread.h>
#include <strings.h>

struct list {
    void **items;
    size_t count, capacity;
};

/* Loading a module can take a driver's start-up time, so each search loads only those that could answer it. */
enum search { FOR_THE_CPU, FOR_DEVICES, FOR_REGISTRATIONS };

static struct module {
    const char *name;
    enum search needed_by;
    bool was_tried;
} modules[] = {{"cuda", FOR_DEVICES, false}, {"vulkan", FOR_DEVICES, false}, {"rpc", FOR_REGISTRATIONS, false}};

static struct list regs, devices;

/* Recursive, because a module may use the list while it loads. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void list_add(struct list *list, void *item) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i] == item) return;
    }
    if (item && GGML_RESERVE(list->items, list->capacity, list->count + 1)) list->items[list->count++] = item;
}

static void list_remove(struct list *list, const void *item) {
    size_t n_kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i] != item) list->items[n_kept++] = list->items[i];
    }
    list->count = n_kept;
}

static void add_reg(ggml_backend_reg_t reg) {
    list_add(&regs, reg);
    for (size_t i = 0; i < ggml_backend_reg_dev_count(reg); i++) list_add(&devices, ggml_backend_reg_dev_get(reg, i));
}

static ggml_backend_reg_t reg_named(const char *name) {
    for (size_t i = 0; name && i < regs.count; i++) {
        if (strcasecmp(ggml_backend_reg_name(regs.items[i]), name) == 0) return regs.items[i];
    }
    return NULL;
}

/* Most machines lack some module or driver, so that is no error. */
static void try_module(struct module *module, const char *folder) {
    module->was_tried = true;
    if (reg_named(module->name)) return;
    const struct ggml_error before = *ggml_last_error();
    ggml_backend_reg_t reg = module_find(module->name, folder);
    if (!reg) ggml_log_line(GGML_LOG_LEVEL_DEBUG, "%s", ggml_last_error()->message);
    add_reg(reg);
    ggml_set_error(before.kind, "%s", before.message);
}

static void open_lists(enum search search) {
    pthread_mutex_lock(&lock);
    if (regs.count == 0) add_reg(ggml_backend_cpu_reg());
    for (struct module *module = modules; module < modules + GGML_COUNTOF(modules); module++) {
        if (!module->was_tried && search >= module->needed_by) try_module(module, NULL);
    }
}

static void *close_lists(void *result) {
    pthread_mutex_unlock(&lock);
    return result;
}

void ggml_backend_load_all(void) { ggml_backend_load_all_from_path(NULL); }

void ggml_backend_load_all_from_path(const char *dir_path) {
    open_lists(FOR_THE_CPU);
    for (size_t i = 0; i < GGML_COUNTOF(modules); i++) try_module(&modules[i], dir_path);
    close_lists(NULL);
}

ggml_backend_reg_t ggml_backend_load(const char *path) {
    ggml_backend_reg_t reg = REQUIRE_ARGUMENT(path, "path") ? module_open(path) : NULL;
    ggml_backend_register(reg);
    return reg;
}

ggml_backend_reg_t backend_module_reg(const char *name) {
    open_lists(FOR_THE_CPU);
    ggml_backend_reg_t reg = reg_named(name);
    if (!reg) add_reg(reg = module_find(name, NULL));
    return close_lists(reg);
}

void ggml_backend_register(ggml_backend_reg_t reg) {
    open_lists(FOR_THE_CPU);
    add_reg(reg);
    close_lists(NULL);
}

void ggml_backend_device_register(ggml_backend_dev_t device) {
    open_lists(FOR_THE_CPU);
    list_add(&devices, device);
    close_lists(NULL);
}

void ggml_backend_unload(ggml_backend_reg_t reg) {
    if (!reg || reg == ggml_backend_cpu_reg()) return;
    open_lists(FOR_THE_CPU);
    for (size_t i = 0; i < GGML_COUNTOF(modules); i++) modules[i].was_tried |= reg == reg_named(modules[i].name);
    list_remove(&regs, reg);
    for (size_t i = devices.count; i-- > 0;) {
        if (ggml_backend_dev_backend_reg(devices.items[i]) == reg) list_remove(&devices, devices.items[i]);
    }
    close_lists(NULL);
}

static size_t count_of(const struct list *list, enum search search) {
    open_lists(search);
    const size_t count = list->count;
    close_lists(NULL);
    return count;
}

static void *item_of(const struct list *list, enum search search, size_t index, const char *what) {
    open_lists(search);
    if (index >= list->count) ggml_set_error(GGML_ERROR_INVALID, "there is no %s number %zu", what, index);
    return close_lists(index < list->count ? list->items[index] : NULL);
}

size_t ggml_backend_reg_count(void) { return count_of(&regs, FOR_REGISTRATIONS); }

ggml_backend_reg_t ggml_backend_reg_get(size_t index) { return item_of(&regs, FOR_REGISTRATIONS, index, "backend"); }

size_t ggml_backend_dev_count(void) { return count_of(&devices, FOR_DEVICES); }

ggml_backend_dev_t ggml_backend_dev_get(size_t index) { return item_of(&devices, FOR_DEVICES, index, "device"); }

static bool names_the_cpu(const char *name) { return name && strcasecmp(name, "CPU") == 0; }

ggml_backend_reg_t ggml_backend_reg_by_name(const char *name) {
    open_lists(names_the_cpu(name) ? FOR_THE_CPU : FOR_REGISTRATIONS);
    ggml_backend_reg_t reg = close_lists(reg_named(name));
    if (!reg) ggml_set_error(GGML_ERROR_INVALID, "there is no backend named '%s'", name ? name : "");
    return reg;
}

ggml_backend_dev_t ggml_backend_dev_by_name(const char *name) {
    open_lists(names_the_cpu(name) ? FOR_THE_CPU : FOR_DEVICES);
    for (size_t i = 0; name && i < devices.count; i++) {
        if (strcasecmp(ggml_backend_dev_name(devices.items[i]), name) == 0) return close_lists(devices.items[i]);
    }
    ggml_set_error(GGML_ERROR_INVALID, "there is no device named '%s'", name ? name : "");
    return close_lists(NULL);
}

static ggml_backend_dev_t first_of_type(enum ggml_backend_dev_type type) {
    open_lists(type == GGML_BACKEND_DEVICE_TYPE_CPU ? FOR_THE_CPU : FOR_DEVICES);
    for (size_t i = 0; i < devices.count; i++) {
        if (ggml_backend_dev_type(devices.items[i]) == type) return close_lists(devices.items[i]);
    }
    return close_lists(NULL);
}

ggml_backend_dev_t ggml_backend_dev_by_type(enum ggml_backend_dev_type type) {
    ggml_backend_dev_t device = first_of_type(type);
    if (!device) ggml_set_error(GGML_ERROR_INVALID, "there is no device of type %d", (int)type);
    return device;
}

ggml_backend_dev_t ggml_backend_buft_get_device(ggml_backend_buffer_type_t buft) {
    if (!buft) return NULL;
    return buft->device ? buft->device : first_of_type(GGML_BACKEND_DEVICE_TYPE_CPU);
}

ggml_backend_t ggml_backend_init_by_name(const char *name, const char *params) {
    ggml_backend_dev_t device = ggml_backend_dev_by_name(name);
    return device ? ggml_backend_dev_init(device, params) : NULL;
}

ggml_backend_t ggml_backend_init_by_type(enum ggml_backend_dev_type type, const char *params) {
    ggml_backend_dev_t device = ggml_backend_dev_by_type(type);
    return device ? ggml_backend_dev_init(device, params) : NULL;
}

ggml_backend_t ggml_backend_init_best(void) {
    ggml_backend_dev_t device = first_of_type(GGML_BACKEND_DEVICE_TYPE_GPU);
    if (!device) device = first_of_type(GGML_BACKEND_DEVICE_TYPE_IGPU);
    if (!device) device = first_of_type(GGML_BACKEND_DEVICE_TYPE_CPU);
    return ggml_backend_dev_init(device, NULL);
}
