/* Finds the devices, once for the process. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "vulkan/backend.h"

enum { MAX_PHYSICAL_DEVICES = 64 };

static VkInstance instance;
static enum vulkan_products cap;
static struct vulkan_device devices[GGML_VK_MAX_DEVICES];
static size_t n_devices;
static struct ggml_error search_error;

static size_t device_count(ggml_backend_reg_t reg) {
    GGML_UNUSED(reg);
    return n_devices;
}

static ggml_backend_dev_t device_at(ggml_backend_reg_t reg, size_t index) {
    GGML_UNUSED(reg);
    return index < n_devices ? &devices[index].device : NULL;
}

static const struct reg_vtable vtable = {.device_count = device_count, .device = device_at};
static struct ggml_backend_reg reg = {&vtable, GGML_VK_NAME, NULL};

/* Starting the drivers takes tens of milliseconds, which a machine without a GPU is spared. */
static bool may_have_gpu(void) {
    static const char *const nodes[] = {"/dev/dri", "/dev/nvidiactl", "/dev/dxg", "/dev/mali0", "/dev/kgsl-3d0"};
    for (size_t i = 0; i < GGML_COUNTOF(nodes); i++) {
        if (access(nodes[i], F_OK) == 0) return true;
    }
    return false;
}

static void add_device(VkPhysicalDevice physical) {
    for (size_t i = 0; i < n_devices; i++) {
        if (devices[i].abilities.physical == physical) return;
    }
    if (n_devices == GGML_VK_MAX_DEVICES) return;
    struct vulkan_device *device = &devices[n_devices];
    if (vulkan_find_abilities(instance, physical, cap, &device->abilities)) {
        vulkan_device_init(device, &reg, n_devices++);
    } else {
        ggml_log_line(GGML_LOG_LEVEL_WARN, "Vulkan leaves out %s: %s", device->abilities.properties.deviceName,
                      ggml_last_error()->message);
    }
}

static void add_hardware(const VkPhysicalDevice *physical, uint32_t count) {
    static const VkPhysicalDeviceType order[] = {VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
                                                 VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
                                                 VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU};
    for (size_t rank = 0; rank < GGML_COUNTOF(order); rank++) {
        for (uint32_t i = 0; i < count; i++) {
            VkPhysicalDeviceProperties properties;
            vkGetPhysicalDeviceProperties(physical[i], &properties);
            if (properties.deviceType == order[rank]) add_device(physical[i]);
        }
    }
}

static bool add_named(const VkPhysicalDevice *physical, uint32_t count, const char *list) {
    for (const char *next = list; *(next += strspn(next, ", "));) {
        char *end;
        const unsigned long index = strtoul(next, &end, 10);
        if (!isdigit((unsigned char)*next) || index >= count) {
            return ggml_set_error(GGML_ERROR_INVALID, "GGML_VK_VISIBLE_DEVICES is '%s', but must list numbers below %u",
                                  list, count);
        }
        add_device(physical[index]);
        next = end;
    }
    return true;
}

static bool find_cap(void) {
    static const char *const names[] = {"float", "integer", "matrix"};
    const char *wanted = getenv("GGML_VK_PRODUCTS");
    for (cap = VULKAN_FLOAT_PRODUCTS; cap <= VULKAN_MATRIX_PRODUCTS; cap++) {
        if (strcmp(wanted && *wanted ? wanted : "matrix", names[cap]) == 0) return true;
    }
    return ggml_set_error(GGML_ERROR_INVALID, "GGML_VK_PRODUCTS is '%s', but must be float, integer or matrix", wanted);
}

static bool find_devices(void) {
    const char *list = getenv("GGML_VK_VISIBLE_DEVICES");
    if (list ? !*list : !may_have_gpu()) return true;
    const VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Cria",
                                           .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkPhysicalDevice physical[MAX_PHYSICAL_DEVICES];
    uint32_t count = MAX_PHYSICAL_DEVICES;
    if (!find_cap() || !VULKAN_CALL(vkCreateInstance, &info, NULL, &instance) ||
        !VULKAN_CALL(vkEnumeratePhysicalDevices, instance, &count, physical))
        return false;
    if (list) return add_named(physical, count, list);
    add_hardware(physical, count);
    return true;
}

/* Having no driver is usual, but a user should hear of a wrong variable. */
static void search(void) {
    if (find_devices()) return;
    search_error = *ggml_last_error();
    if (search_error.kind == GGML_ERROR_INVALID) ggml_log_line(GGML_LOG_LEVEL_WARN, "%s", search_error.message);
}

ggml_backend_reg_t vulkan_reg(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, search);
    if (search_error.kind == GGML_ERROR_NONE) return &reg;
    ggml_set_error(search_error.kind, "%s", search_error.message);
    return NULL;
}
