#include "runtime/devices.h"

#include <string.h>

bool is_remote(ggml_backend_reg_t reg) { return reg && strncmp(ggml_backend_reg_name(reg), "RPC", strlen("RPC")) == 0; }

static bool is_cpu(ggml_backend_dev_t device) { return ggml_backend_dev_type(device) == GGML_BACKEND_DEVICE_TYPE_CPU; }

ggml_backend_dev_t device_of(ggml_backend_buffer_type_t type) {
    ggml_backend_dev_t device = ggml_backend_buft_get_device(type);
    return is_cpu(device) || ggml_backend_buft_is_host(type) ? NULL : device;
}

ggml_backend_buffer_type_t device_plain_type(ggml_backend_dev_t device) {
    return device ? ggml_backend_dev_buffer_type(device) : ggml_backend_cpu_buffer_type();
}

/* The device's index, or -1. */
static int32_t devices_find(const struct device_list *list, ggml_backend_dev_t device) {
    for (int32_t i = 0; i < list->count; i++) {
        if (list->items[i] == device) return i;
    }
    return -1;
}

bool devices_add(struct device_list *list, ggml_backend_dev_t device) {
    if (is_cpu(device) || devices_find(list, device) >= 0) return true;
    if (list->count == MAX_DEVICES)
        return ggml_set_error(GGML_ERROR_LIMIT, "a model can use at most %d devices", MAX_DEVICES);
    list->items[list->count++] = device;
    return true;
}

static const char *card_of(ggml_backend_dev_t device) {
    struct ggml_backend_dev_props props;
    ggml_backend_dev_get_props(device, &props);
    return props.device_id;
}

/* CUDA and Vulkan may both offer a card. */
static bool has_same_card(const struct device_list *list, ggml_backend_dev_t device) {
    const char *card = list->count > 0 ? card_of(device) : NULL;
    for (int32_t i = 0; card && i < list->count; i++) {
        const char *other = card_of(list->items[i]);
        if (other && strcmp(card, other) == 0) return true;
    }
    return false;
}

static bool add_all(struct device_list *list, enum ggml_backend_dev_type type, bool remote) {
    for (size_t i = 0; i < ggml_backend_dev_count(); i++) {
        ggml_backend_dev_t device = ggml_backend_dev_get(i);
        if (ggml_backend_dev_type(device) != type || is_remote(ggml_backend_dev_backend_reg(device)) != remote)
            continue;
        if ((remote || !has_same_card(list, device)) && !devices_add(list, device)) return false;
    }
    return true;
}

/* The last device has the output, whose logits then need not cross a network. An integrated GPU would slow a real one.
 */
static bool add_every_gpu(struct device_list *list) {
    if (!add_all(list, GGML_BACKEND_DEVICE_TYPE_GPU, true)) return false;
    const int32_t n_remote = list->count;
    return add_all(list, GGML_BACKEND_DEVICE_TYPE_GPU, false) &&
           (list->count > n_remote || add_all(list, GGML_BACKEND_DEVICE_TYPE_IGPU, false));
}

static bool keep_main_gpu(struct device_list *list, int32_t main_gpu) {
    if (main_gpu >= list->count) {
        return ggml_set_error(GGML_ERROR_INVALID, "the main GPU is number %d, but the devices go from 0 to %d",
                              main_gpu, list->count - 1);
    }
    list->items[0] = list->items[GGML_MAX(main_gpu, 0)];
    list->count = main_gpu >= 0;
    return true;
}

bool devices_choose(struct device_list *list, const struct llama_model_params *params) {
    *list = (struct device_list){0};
    if (params->n_gpu_layers == 0) return true;
    for (ggml_backend_dev_t *device = params->devices; device && *device; device++) {
        if (!devices_add(list, *device)) return false;
    }
    if (!params->devices && !add_every_gpu(list)) return false;
    if (list->count == 0 || params->split_mode == LLAMA_SPLIT_MODE_LAYER) return true;
    if (params->split_mode == LLAMA_SPLIT_MODE_NONE) return keep_main_gpu(list, params->main_gpu);
    return ggml_set_error(GGML_ERROR_UNSUPPORTED,
                          "a model can be split among devices by layer, but not by row or tensor");
}
