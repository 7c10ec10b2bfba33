#include "backend/interface.h"

#include <strings.h>

static ggml_backend_reg_t (*const built_in[])(void) = {ggml_backend_cpu_reg};

void ggml_backend_load_all(void) {
    for (size_t i = 0; i < ggml_backend_reg_count(); i++) built_in[i]();
}

size_t ggml_backend_reg_count(void) { return GGML_COUNTOF(built_in); }

ggml_backend_reg_t ggml_backend_reg_get(size_t index) {
    if (index < ggml_backend_reg_count()) return built_in[index]();
    ggml_set_error(GGML_ERROR_INVALID, "there is no backend number %zu", index);
    return NULL;
}

ggml_backend_reg_t ggml_backend_reg_by_name(const char *name) {
    for (size_t i = 0; name && i < ggml_backend_reg_count(); i++) {
        if (strcasecmp(built_in[i]()->name, name) == 0) return built_in[i]();
    }
    ggml_set_error(GGML_ERROR_INVALID, "there is no backend named '%s'", name ? name : "");
    return NULL;
}

/* NULL past the last, which is no error. */
static ggml_backend_dev_t device_at(size_t index) {
    for (size_t i = 0; i < ggml_backend_reg_count(); i++) {
        const size_t count = ggml_backend_reg_dev_count(built_in[i]());
        if (index < count) return ggml_backend_reg_dev_get(built_in[i](), index);
        index -= count;
    }
    return NULL;
}

static ggml_backend_dev_t first_of_type(enum ggml_backend_dev_type type) {
    for (size_t i = 0; device_at(i); i++) {
        if (ggml_backend_dev_type(device_at(i)) == type) return device_at(i);
    }
    return NULL;
}

size_t ggml_backend_dev_count(void) {
    size_t count = 0;
    while (device_at(count)) count++;
    return count;
}

ggml_backend_dev_t ggml_backend_dev_get(size_t index) {
    ggml_backend_dev_t device = device_at(index);
    if (!device) ggml_set_error(GGML_ERROR_INVALID, "there is no device number %zu", index);
    return device;
}

ggml_backend_dev_t ggml_backend_dev_by_name(const char *name) {
    for (size_t i = 0; name && device_at(i); i++) {
        if (strcasecmp(ggml_backend_dev_name(device_at(i)), name) == 0) return device_at(i);
    }
    ggml_set_error(GGML_ERROR_INVALID, "there is no device named '%s'", name ? name : "");
    return NULL;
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
