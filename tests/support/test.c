#include "support/test.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *scratch_folder;
static char **scratch_paths;
static size_t n_scratch_paths, scratch_capacity;

bool test_data_present(void) { return access(TEST_DATA_DIR, R_OK) == 0; }

/* SplitMix64, which the Python references repeat. */
uint64_t test_random(struct test_rng *rng) {
    uint64_t z = rng->state += 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
}

size_t test_random_below(struct test_rng *rng, size_t bound) { return test_random(rng) % bound; }

float test_random_float(struct test_rng *rng) { return (float)(test_random(rng) >> 40) * 0x1p-23f - 1.0f; }

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_scratch(void) {
    nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    for (size_t i = 0; i < n_scratch_paths; i++) free(scratch_paths[i]);
    free(scratch_paths);
    free(scratch_folder);
}

const char *test_scratch_path(const char *name) {
    if (!scratch_folder) {
        const char *base = getenv("TMPDIR");
        scratch_folder = ggml_heap_printf("%s/cria-test-XXXXXX", base ? base : "/tmp");
        assert_ok(scratch_folder && mkdtemp(scratch_folder));
        atexit(remove_scratch);
    }
    assert_ok(GGML_RESERVE(scratch_paths, scratch_capacity, n_scratch_paths + 1));
    return scratch_paths[n_scratch_paths++] = ggml_heap_printf("%s/%s", scratch_folder, name);
}

const char *test_write_file(const char *name, const void *data, size_t size) {
    const char *path = test_scratch_path(name);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0) test_fail("cannot write %s", path);
    return path;
}

void test_fail_at(const char *file, int line, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vprint_error(format, args);
    va_end(args);
    print_error("\n");
    _fail(file, line);
    abort();
}

void test_expect_error_at(const char *file, int line, enum ggml_error_kind kind, const char *part) {
    const struct ggml_error *error = ggml_last_error();
    if (error->kind != kind || !strstr(error->message, part)) {
        test_fail_at(file, line, "got error %d \"%s\", want %d with \"%s\"", error->kind, error->message, kind, part);
    }
    ggml_clear_error();
}
