/* What is particular to Vulkan: choosing devices, its public functions, and the file of pipelines. */
#include <glob.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ggml-vulkan.h"
#include "support/gpus.h"
#include "vulkan/cache_file.h"

enum { REFUSED = 100, SOFTWARE_DEVICE = 101 };

/* A process looks for devices once, so each setting gets its own. Returns their count, or one of the above. */
static int search_with(const char *variable, const char *value) {
    const pid_t child = fork();
    if (child == 0) {
        value ? setenv(variable, value, true) : unsetenv(variable);
        ggml_backend_reg_t reg = vulkan_reg();
        if (!reg && strstr(ggml_last_error()->message, variable)) _exit(REFUSED);
        for (size_t i = 0; !value && i < ggml_backend_reg_dev_count(reg); i++) {
            if (strstr(ggml_backend_dev_description(ggml_backend_reg_dev_get(reg, i)), "llvmpipe"))
                _exit(SOFTWARE_DEVICE);
        }
        _exit((int)ggml_backend_reg_dev_count(reg));
    }
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void variables_choose_the_devices(void **state) {
    (void)state;
    static const char visible[] = "GGML_VK_VISIBLE_DEVICES";
    assert_in_range(search_with(visible, NULL), 0, GGML_VK_MAX_DEVICES);
    assert_int_equal(search_with(visible, ""), 0);
    if (search_with("GGML_VK_PRODUCTS", "float") == 0) skip();
    assert_int_equal(search_with(visible, "0, 0"), 1);
    assert_int_equal(search_with(visible, "99"), REFUSED);
    assert_int_equal(search_with(visible, "0,gpu"), REFUSED);
    assert_int_equal(search_with("GGML_VK_PRODUCTS", "fast"), REFUSED);
}

static void only_a_whole_file_of_the_same_driver_is_read(void **state) {
    (void)state;
    VkPhysicalDeviceProperties device = {.vendorID = 1, .deviceID = 2, .driverVersion = 3};
    size_t size = 1;
    assert_null(vulkan_cache_file_read(&device, &size));
    assert_int_equal(size, 0);
    vulkan_cache_file_write(&device, "earlier", 8);
    vulkan_cache_file_write(&device, "pipelines", 10);
    char *data = vulkan_cache_file_read(&device, &size);
    assert_int_equal(size, 10);
    assert_string_equal(data, "pipelines");
    free(data);

    VkPhysicalDeviceProperties updated = device;
    updated.driverVersion++;
    assert_null(vulkan_cache_file_read(&updated, &size));
    glob_t files;
    assert_int_equal(glob(test_scratch_path("cache/cria/vulkan-0001-0002*"), 0, NULL, &files), 0);
    assert_int_equal(files.gl_pathc, 1);
    assert_int_equal(truncate(files.gl_pathv[0], 36), 0);
    assert_null(vulkan_cache_file_read(&device, &size));
    globfree(&files);
}

static void public_functions_reach_the_device(void **state) {
    (void)state;
    if (!test_register_gpu(GGML_VK_NAME)) skip();
    const int count = ggml_backend_vk_get_device_count();
    ggml_backend_t backend = ggml_backend_vk_init(0), cpu = ggml_backend_cpu_init();
    assert_true(ggml_backend_is_vk(backend) && !ggml_backend_is_vk(cpu) && !ggml_backend_is_vk(NULL));
    assert_string_equal(ggml_backend_name(backend), "Vulkan0");
    assert_ptr_equal(ggml_backend_vk_buffer_type(0), ggml_backend_get_default_buffer_type(backend));
    assert_true(ggml_backend_buft_is_host(ggml_backend_vk_host_buffer_type()));

    char description[4];
    size_t free_bytes, total;
    ggml_backend_vk_get_device_description(0, description, sizeof description);
    assert_int_equal(strlen(description), sizeof description - 1);
    ggml_backend_vk_get_device_memory(0, &free_bytes, &total);
    assert_in_range(free_bytes, 1, total);
    ggml_backend_vk_get_device_memory(-1, &free_bytes, &total);
    assert_int_equal(total, 0);
    assert_null(ggml_backend_vk_init(count));
    assert_error(GGML_ERROR_INVALID, "device number");
    ggml_backend_free(cpu);
    ggml_backend_free(backend);
}

static void a_misaligned_tensor_is_refused(void **state) {
    (void)state;
    if (!test_register_gpu(GGML_VK_NAME)) skip();
    struct ggml_context *ctx = ggml_init((struct ggml_init_params){.mem_size = 4096, .no_alloc = true});
    ggml_backend_buffer_t buffer = ggml_backend_buft_alloc_buffer(ggml_backend_vk_buffer_type(0), 1024);
    char *address = (char *)ggml_backend_buffer_get_base(buffer) + 2;
    assert_int_equal(ggml_backend_tensor_alloc(buffer, ggml_new_tensor_1d(ctx, GGML_TYPE_Q4_K, 256), address),
                     GGML_STATUS_FAILED);
    assert_error(GGML_ERROR_INVALID, "multiple of 16 bytes");
    ggml_backend_buffer_free(buffer);
    ggml_free(ctx);
}

int main(void) {
    setenv("XDG_CACHE_HOME", test_scratch_path("cache"), true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variables_choose_the_devices), /* before this process starts a driver */
        cmocka_unit_test(only_a_whole_file_of_the_same_driver_is_read),
        cmocka_unit_test(public_functions_reach_the_device),
        cmocka_unit_test(a_misaligned_tensor_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
