/* The little of cmocka that the cross-compiled tests use. The first failure ends the program. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

struct CMUnitTest {
    const char *name;
    void (*test_func)(void **state);
    void *initial_state;
};

#define cmocka_unit_test(function)                                                                                     \
    { #function, function, NULL }
#define print_error(...) fprintf(stderr, __VA_ARGS__)
#define vprint_error(format, args) vfprintf(stderr, format, args)
#define _fail(file, line) (print_error("%s:%d: failed\n", file, line), exit(1))
#define skip() _fail(__FILE__, __LINE__) /* there is only the CPU, which lacks no op */
#define cmocka_set_test_filter(pattern) ((void)(pattern))

#define cmocka_run_group_tests(tests, setup, teardown)                                                                 \
    _cmocka_run_group_tests(#tests, tests, sizeof(tests) / sizeof *(tests), setup, teardown)

static inline int _cmocka_run_group_tests(const char *name, const struct CMUnitTest *tests, size_t count,
                                          int (*setup)(void **), int (*teardown)(void **)) {
    void *state = NULL;
    if (setup && setup(&state)) return 1;
    for (size_t i = 0; i < count; i++) {
        void *own = tests[i].initial_state ? tests[i].initial_state : state;
        tests[i].test_func(&own);
    }
    printf("%s: %zu tests passed\n", name, count);
    return teardown ? teardown(&state) : 0;
}
