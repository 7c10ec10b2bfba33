/* The list of devices, and what the loader of modules refuses. */
#include <string.h>
#include <unistd.h>

#include "support/stand_in.h"

static char log_text[4096];

static void keep_log(enum ggml_log_level level, const char *text, void *user_data) {
    GGML_UNUSED(user_data);
    assert_int_equal(level, GGML_LOG_LEVEL_DEBUG);
    snprintf(log_text + strlen(log_text), sizeof log_text - strlen(log_text), "%s", text);
}

/* This has to be the process's first use of the list. */
static void modules_are_sought_late_and_not_in_the_working_directory(void **state) {
    (void)state;
    assert_int_equal(chdir(TEST_MODULE_DIR "/stale"), 0);
    ggml_log_set(keep_log, NULL);
    assert_ok(ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU) && ggml_backend_dev_by_name("cpu"));
    assert_string_equal(log_text, "");

    assert_int_equal(ggml_backend_dev_count(), 1);
    assert_non_null(strstr(log_text, "there is no libggml-cuda.so"));
    ggml_backend_load_all_from_path(TEST_MODULE_DIR "/stale");
    assert_non_null(strstr(log_text, "stale/libggml-cuda.so: its interface has version"));
    assert_int_equal(ggml_last_error()->kind, GGML_ERROR_NONE);
    ggml_log_set(NULL, NULL);
}

static void wrong_modules_are_refused(void **state) {
    (void)state;
    assert_null(ggml_backend_load(TEST_MODULE_DIR "/stale/libggml-cuda.so"));
    assert_error(GGML_ERROR_UNSUPPORTED, "its interface has version");
    assert_null(ggml_backend_load(TEST_MODULE_DIR "/foreign/libggml-cuda.so"));
    assert_error(GGML_ERROR_UNSUPPORTED, "links the shared libggml");
    assert_null(ggml_backend_load("libm.so.6"));
    assert_error(GGML_ERROR_INVALID, "not one of Cria's backend modules");
    assert_null(ggml_backend_load(test_write_file("text.so", "no library", 10)));
    assert_error(GGML_ERROR_IO, "text.so");
    assert_int_equal(ggml_backend_reg_count(), 1);
}

static void registrations_come_and_go(void **state) {
    (void)state;
    ggml_backend_dev_t first = stand_in_reset(0, 0)->device, second = stand_in_reset(1, 0)->device;
    ggml_backend_register(stand_in_reg(1));
    ggml_backend_register(stand_in_reg(1));
    assert_int_equal(ggml_backend_reg_count(), 2);
    assert_int_equal(ggml_backend_dev_count(), 2);
    assert_ptr_equal(ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_GPU), first);
    ggml_backend_device_register(second);
    assert_ptr_equal(ggml_backend_dev_by_name("standin1"), second);

    ggml_backend_unload(ggml_backend_reg_by_name("StandIn"));
    ggml_backend_unload(ggml_backend_cpu_reg());
    assert_int_equal(ggml_backend_reg_count(), 1);
    assert_int_equal(ggml_backend_dev_count(), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(modules_are_sought_late_and_not_in_the_working_directory),
        cmocka_unit_test(wrong_modules_are_refused),
        cmocka_unit_test(registrations_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
