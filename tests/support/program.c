#include "support/program.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static char **outputs;
static size_t n_outputs, outputs_capacity;

/* Keeps the developer's own settings, cache and history out of reach. */
__attribute__((constructor)) static void isolate(void) {
    static const char *const prefixes[] = {"LLAMA_", "HF_", "XDG_"};
    for (size_t p = 0; p < GGML_COUNTOF(prefixes); p++) {
        for (char **entry = environ; *entry;) {
            char *name = strstr(*entry, prefixes[p]) == *entry ? strndup(*entry, strcspn(*entry, "=")) : NULL;
            entry = name && unsetenv(name) == 0 ? environ : entry + 1;
            free(name);
        }
    }
    setenv("HOME", test_scratch_path("home"), true);
}

pid_t program_start(const char *const *argv, int in, int out, int err) {
    char *path = ggml_heap_printf("%s/%s", argv[0][0] == '/' ? "" : TEST_TOOL_DIR, argv[0]);
    assert_ok(path);
    if (access(path, X_OK) != 0) test_fail("%s is not built", path);
    const pid_t process = fork();
    if (process == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGINT, SIG_DFL);
        if (isatty(in) && setsid() >= 0) ioctl(in, TIOCSCTTY, 0);
        if (dup2(in, 0) >= 0 && dup2(out, 1) >= 0 && dup2(err, 2) >= 0) execv(path, (char *const *)argv);
        _exit(127);
    }
    free(path);
    assert_true(process > 0);
    return process;
}

int program_wait(pid_t process) {
    int status = 0;
    assert_int_equal(waitpid(process, &status, 0), process);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static int memory_file(const char *text) {
    const int file = memfd_create("stream", MFD_CLOEXEC);
    assert_int_equal(pwrite(file, text, strlen(text), 0), strlen(text));
    return file;
}

static const char *read_and_close(int file, size_t *size) {
    *size = lseek(file, 0, SEEK_END);
    char *text = ggml_heap_alloc(*size + 1, 1);
    assert_ok(text && GGML_RESERVE(outputs, outputs_capacity, n_outputs + 1));
    assert_int_equal(pread(file, text, *size, 0), *size);
    close(file);
    return outputs[n_outputs++] = text;
}

struct run program_run(const char *input, const char *const *argv) {
    const int in = memory_file(input), out = memory_file(""), err = memory_file("");
    struct run run = {.status = program_wait(program_start(argv, in, out, err))};
    size_t err_size;
    run.out = read_and_close(out, &run.out_size);
    run.err = read_and_close(err, &err_size);
    close(in);
    return run;
}

const char *program_output_at(const char *file, int line, struct run run) {
    if (run.status != 0) test_fail_at(file, line, "got status %d and \"%s\"", run.status, run.err);
    return run.out;
}

void program_expect_refusal_at(const char *file, int line, struct run run, const char *part) {
    const char *line_end = strchr(run.err, '\n');
    const bool one_error = strstr(run.err, "error: ") == run.err && line_end && !line_end[1];
    if ((run.status == 1 || run.status == 2) && !run.out_size && one_error && strstr(run.err, part)) return;
    test_fail_at(file, line, "got status %d, output \"%s\" and \"%s\"; want one error with \"%s\"", run.status, run.out,
                 run.err, part);
}

void test_expect_part_at(const char *file, int line, const char *text, const char *part, bool present) {
    if ((strstr(text, part) != NULL) == present) return;
    test_fail_at(file, line, "\"%s\" %s \"%s\"", text, present ? "lacks" : "contains", part);
}
