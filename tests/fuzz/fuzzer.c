/* libFuzzer's entry points. CRIA_FUZZ_TARGET names the target, and the last argument is the corpus or an input. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "llama.h"
#include "targets/target.h"

static const struct target *target;
static const char *corpus;

static void save_seed(const void *data, size_t size) {
    static int n_saved;
    char *path = ggml_heap_printf("%s/seed-%d", corpus, n_saved++);
    write_padded(path, data, size, 0);
    free(path);
}

static void ignore(enum ggml_log_level level, const char *text, void *user_data) {
    (void)level, (void)text, (void)user_data;
}

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter)
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    const char *name = getenv("CRIA_FUZZ_TARGET");
    for (const struct target *const *each = targets; *each; each++) {
        if (!name) puts((*each)->name);
        if (name && strcmp((*each)->name, name) == 0) target = *each;
    }
    if (!target) exit(name != NULL);
    setenv("CMOCKA_TEST_ABORT", "1", true);
    struct stat status;
    corpus = (*argv)[*argc - 1];
    if (stat(corpus, &status) == 0 && S_ISDIR(status.st_mode)) target->seed(save_seed);
    llama_log_set(ignore, NULL);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    target_run(target, data, size);
    return 0;
}
// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)
