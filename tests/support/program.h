/* Runs the built programs as a user would. They inherit the environment, with a scratch folder as HOME. */
#pragma once

#include <sys/types.h>

#include "support/test.h"

/* The strings live until the test program ends. */
struct run {
    int status; /* 128 + N after signal N */
    const char *out, *err;
    size_t out_size;
};

/* argv[0] is a program in build/bin or an absolute path, and argv ends with NULL. `input` is its standard input. */
struct run program_run(const char *input, const char *const *argv);

/* Starts a program on three open files. If the first is a terminal, its Ctrl-C reaches the program. */
pid_t program_start(const char *const *argv, int in, int out, int err);
int program_wait(pid_t process);

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})
#define RUN(...) program_run("", ARGV(__VA_ARGS__))
#define RUN_WITH_INPUT(input, ...) program_run(input, ARGV(__VA_ARGS__))

/* Requires status 0, and returns stdout. */
const char *program_output_at(const char *file, int line, struct run run);
#define output_of(run) program_output_at(__FILE__, __LINE__, run)

/* Requires a status of 1 or 2, nothing on stdout, and one line on stderr: an error that contains `part`. */
void program_expect_refusal_at(const char *file, int line, struct run run, const char *part);
#define assert_refused(run, part) program_expect_refusal_at(__FILE__, __LINE__, run, part)

void test_expect_part_at(const char *file, int line, const char *text, const char *part, bool present);
#define assert_contains(text, part) test_expect_part_at(__FILE__, __LINE__, text, part, true)
#define assert_lacks(text, part) test_expect_part_at(__FILE__, __LINE__, text, part, false)
