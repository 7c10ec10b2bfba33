/* Replays the inputs that fuzzing starts from, and those in fixtures/fuzz that once showed a fault. */
#include "targets/target.h"
#include "util/file.h"

static const struct target *current;
static size_t n_seeds;

static void replay_seed(const void *data, size_t size) {
    if (!target_run(current, data, size)) test_fail("seed %zu is refused: %s", n_seeds, ggml_last_error()->message);
    n_seeds++;
}

static void replay_file(const char *path, seed_sink *unused) {
    (void)unused;
    struct text input = {0};
    assert_ok(file_read(path, 1 << 20, &input));
    target_run(current, text_string(&input), input.size);
    text_free(&input);
}

static void replay(void **state) {
    current = *state;
    n_seeds = 0;
    current->seed(replay_seed);
    assert_true(n_seeds > 0);
    char pattern[1024];
    snprintf(pattern, sizeof pattern, "%s/fuzz/%s/*", TEST_FIXTURE_DIR, current->name);
    for_each_file(pattern, replay_file, NULL);
}

int main(void) {
    int n_failed = 0;
    for (const struct target *const *target = targets; *target; target++) {
        const struct CMUnitTest tests[] = {{(*target)->name, replay, .initial_state = (void *)*target}};
        n_failed += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return n_failed;
}
