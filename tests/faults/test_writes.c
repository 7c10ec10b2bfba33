/* A limit on file sizes stops a program in the middle of its output: with an error, as a full disk does, or by killing
 * it. The file that it was to replace must stay as it was. */
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>

#include "support/counting_model.h"
#include "support/fake_hub.h"
#include "support/program.h"
#include "util/file.h"

enum { ROOM = 2000, MAX_FILE = 16 << 20 };

static const char *model, *output;

static int write_model(void **state) {
    (void)state;
    model = tiny_gguf_write(counting_model_build(NULL), "model.gguf");
    output = test_scratch_path("output");
    return setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}

/* Returns the exit status. */
static int run_without_room(const char *const *argv, bool is_killed) {
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, is_killed ? SIG_DFL : SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ROOM, usual.rlim_max}), 0);
    const struct run run = program_run("", argv);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_true(is_killed == (run.status == 128 + SIGXFSZ));
    if (!is_killed) assert_contains(run.err, "File too large");
    return run.status;
}

static size_t count_outputs(void) {
    glob_t found = {0};
    glob(test_scratch_path("output*"), 0, NULL, &found);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

/* `first` makes the output, and `second` would replace it. */
static void check_replacement(const char *const *first, const char *const *second) {
    struct text before = {0}, after = {0};
    remove(output);
    output_of(program_run("", first));
    assert_ok(file_read(output, MAX_FILE, &before));
    const size_t n_outputs = count_outputs();
    assert_int_equal(run_without_room(second, false), 1);
    assert_int_equal(count_outputs(), n_outputs);
    run_without_room(second, true);
    assert_ok(file_read(output, MAX_FILE, &after));
    assert_int_equal(after.size, before.size);
    assert_memory_equal(after.data, before.data, before.size);
    output_of(program_run("", second));
    text_free(&before);
    text_free(&after);
}

static void converting(void **state) {
    (void)state;
    const char *folder = TEST_FIXTURE_DIR "/checkpoints/llama";
    check_replacement(ARGV("llama-convert", folder, "-o", output, "--outtype", "f32"),
                      ARGV("llama-convert", folder, "-o", output, "--outtype", "f16"));
}

static void quantizing(void **state) {
    (void)state;
    check_replacement(ARGV("llama-quantize", model, output, "Q8_0"), ARGV("llama-quantize", model, output, "Q4_0"));
}

static void saving_a_state(void **state) {
    (void)state;
    check_replacement(
        ARGV("llama-completion", "-m", model, "-n", "1", "--prompt-cache", output, "-p", "one prompt"),
        ARGV("llama-completion", "-m", model, "-n", "1", "--prompt-cache", output, "-p", "one that differs"));
}

static void downloading(void **state) {
    (void)state;
    const char *const *fetch = ARGV("llama-tokenize", "-hf", FAKE_HUB_REPO, "-p", "A");
    const char *const *cached =
        ARGV("llama-completion", "-hf", FAKE_HUB_REPO, "--offline", "-p", "A", "-n", "2", "--temp", "0");
    fake_hub_start();
    fake_hub_publish("model-Q8_0.gguf", model);
    output_of(program_run("", fetch));
    fake_hub_publish("model-Q8_0.gguf", tiny_model_write(&(struct tiny_model){0}, "revised.gguf"));
    for (int is_killed = 0; is_killed < 2; is_killed++) {
        run_without_room(fetch, is_killed);
        assert_string_equal(output_of(program_run("", cached)), "A w259 w260");
    }
    output_of(program_run("", fetch));
    assert_string_not_equal(output_of(program_run("", cached)), "A w259 w260");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(converting),
        cmocka_unit_test(quantizing),
        cmocka_unit_test(saving_a_state),
        cmocka_unit_test(downloading),
    };
    return cmocka_run_group_tests(tests, write_model, NULL);
}
