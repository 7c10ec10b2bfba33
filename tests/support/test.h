/* What every test includes: cmocka, seeded random numbers and scratch folders. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "ggml.h"

/* Return this from main when a whole program cannot run, so that CTest reports it as skipped. */
enum { TEST_SKIPPED = 77 };

bool test_data_present(void);

/* A seeded generator: `struct test_rng rng = {42};`. */
struct test_rng {
    uint64_t state;
};

uint64_t test_random(struct test_rng *rng);
size_t test_random_below(struct test_rng *rng, size_t bound);
float test_random_float(struct test_rng *rng); /* uniform in [-1, 1) */

/* A path in a folder of this process's own, which is removed at exit. The string lives until then. */
const char *test_scratch_path(const char *name);
const char *test_write_file(const char *name, const void *data, size_t size);

/* Like cmocka's fail_msg, but known to static analysis as not returning. */
GGML_NORETURN void test_fail_at(const char *file, int line, const char *format, ...) GGML_ATTRIBUTE_FORMAT(3, 4);
#define test_fail(...) test_fail_at(__FILE__, __LINE__, __VA_ARGS__)

/* Fails with the library's message unless `result` is true or a pointer. */
#define assert_ok(result) ((result) ? (void)0 : test_fail("%s failed: %s", #result, ggml_last_error()->message))

/* Checks the kind of the latest error and a part of its message, then clears it. */
void test_expect_error_at(const char *file, int line, enum ggml_error_kind kind, const char *part);
#define assert_error(kind, part) test_expect_error_at(__FILE__, __LINE__, kind, part)
