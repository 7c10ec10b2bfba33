/* llama-completion from the outside, and with it the flags that every program with a model shares. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/counting_model.h"
#include "support/program.h"

static const char *counter, *seeded;

#define COMPLETE(...) RUN("llama-completion", "-t", "1", "--no-display-prompt", __VA_ARGS__)
#define COUNT(...) COMPLETE("-m", counter, "-p", "Go", __VA_ARGS__)
#define GREEDY(...) COMPLETE("-m", seeded, "-p", "Once upon a time", "--temp", "0", "-n", "24", __VA_ARGS__)

static int write_models(void **state) {
    (void)state;
    counter = tiny_gguf_write(counting_model_build(NULL), "counter.gguf");
    seeded = tiny_model_write(&(struct tiny_model){.type = GGML_TYPE_Q8_0}, "seeded.gguf");
    return 0;
}

static void prints_the_prompt_and_its_continuation_and_nothing_else(void **state) {
    (void)state;
    const struct run run = RUN("llama-completion", "-m", counter, "-p", "a\\tb", "-n", "2");
    assert_string_equal(output_of(run), "a\tb w259 w260");
    assert_string_equal(run.err, "");
}

static void ends_at_the_end_token_a_count_or_a_stop_string(void **state) {
    (void)state;
    assert_string_equal(output_of(COUNT("-n", "-1")), counting_text(COUNTING_LAST));
    assert_contains(output_of(COUNT("--special")), "w319</s>");
    assert_string_equal(output_of(COUNT("-n", "0")), "");
    assert_string_equal(output_of(COUNT("-r", "0 w3", "-r", "61 w2")), " w259 w260 w2");
}

static void a_full_context_ends_with_a_warning_or_shifts(void **state) {
    (void)state;
    char size[16];
    snprintf(size, sizeof size, "%d", GGML_PAGE_SLOTS);
    const struct run full = COMPLETE("-m", counter, "-p", "A prompt of many bytes", "-c", size);
    assert_lacks(output_of(full), "w319");
    assert_contains(full.err, "is full");
    assert_string_equal(output_of(COUNT("-c", size, "--context-shift")), counting_text(COUNTING_LAST));
}

static void a_prompt_file_reads_the_same_however_it_was_saved(void **state) {
    (void)state;
    static const char *const saved[] = {"one\n\ntwo", "one\n\ntwo\n", "\xEF\xBB\xBFone\r\n\r\ntwo\r\n"};
    for (size_t i = 0; i < GGML_COUNTOF(saved); i++) {
        const char *path = test_write_file("prompt.txt", saved[i], strlen(saved[i]));
        assert_string_equal(output_of(RUN("llama-completion", "-m", counter, "-n", "1", "-f", path)),
                            "one\n\ntwo w259");
        assert_string_equal(output_of(RUN_WITH_INPUT(saved[i], "llama-completion", "-m", counter, "-n", "1")),
                            "one\n\ntwo w259");
        assert_contains(output_of(RUN("llama-completion", "-m", counter, "-n", "1", "-bf", path)), saved[i]);
    }
}

static void settings_of_speed_change_no_text(void **state) {
    (void)state;
    const char *want = output_of(GREEDY("--ignore-eos"));
    assert_true(strlen(want) >= 24);
    assert_string_equal(output_of(GREEDY("--ignore-eos", "--no-repack")), want);
    assert_string_equal(output_of(GREEDY("--ignore-eos", "--no-mmap", "-t", "3", "-b", "7", "-ub", "2")), want);
    assert_string_equal(output_of(GREEDY("--ignore-eos", "-fa", "on", "-ngl", "0", "--profile")), want);
    assert_string_equal(output_of(GREEDY("--ignore-eos", "--fit", "on", "--poll", "0", "--no-direct-io")), want);
}

static void a_seed_repeats_a_sample(void **state) {
    (void)state;
    const char *first = output_of(GREEDY("--temp", "2", "-s", "1"));
    assert_string_equal(output_of(GREEDY("--temp", "2", "-s", "1")), first);
    assert_string_not_equal(output_of(GREEDY("--temp", "2", "-s", "2")), first);
}

static void every_cache_type_runs(void **state) {
    (void)state;
    assert_string_equal(output_of(COUNT("-n", "3", "-ctk", "q8_0", "-ctv", "q4_0")), counting_text(261));
    assert_string_equal(output_of(COUNT("-n", "3", "-ctk", "q4_0", "-ctv", "f32")), counting_text(261));
}

static void variables_set_what_flags_do_not(void **state) {
    (void)state;
    setenv("LLAMA_ARG_MODEL", counter, true);
    setenv("LLAMA_ARG_N_PREDICT", "3", true);
    assert_string_equal(output_of(COMPLETE("-p", "Go")), counting_text(261));
    assert_string_equal(output_of(COMPLETE("-p", "Go", "-n", "1")), " w259");
    unsetenv("LLAMA_ARG_MODEL");
    unsetenv("LLAMA_ARG_N_PREDICT");
}

static void reports_go_to_their_streams(void **state) {
    (void)state;
    const struct run run = COUNT("-n", "5", "--perf", "--profile");
    assert_string_equal(output_of(run), counting_text(263));
    assert_contains(run.err, "reply: 5 tokens");
    assert_contains(run.err, "G madd/s");
    assert_contains(run.err, "\ntotal ");

    setenv("GGML_CPU_ISA", "portable", true);
    assert_contains(output_of(RUN("llama-completion", "--list-devices")), "portable kernels");
    unsetenv("GGML_CPU_ISA");
}

static void mistakes_get_one_line(void **state) {
    (void)state;
    assert_refused(COMPLETE("-p", "Go"), "-m PATH");
    assert_refused(COMPLETE("-p", "Go", "-m", test_scratch_path("absent.gguf")), "absent.gguf: No such file");
    assert_refused(COMPLETE("-p", "Go", "-m", test_write_file("page.gguf", "<!doctype html>", 15)), "not a GGUF");
    assert_refused(COUNT("--override-kv", "general.architecture=str:zebra"), "zebra");
    assert_refused(COUNT("--override-kv", "size=3"), "found 'size=3'");
    assert_refused(COUNT("--tempp", "1"), "did you mean '--temp'?");
    assert_refused(COUNT("-ctk", "q3"), "expected one of f16");
    assert_refused(COUNT("-r", ""), "stop string is empty");
    assert_refused(COMPLETE("-m", counter, "-f", test_scratch_path("absent.txt")), "absent.txt: No such file");

    char prompt[600] = {0};
    memset(prompt, 'a', sizeof prompt - 1);
    assert_refused(RUN("llama-completion", "-m", counter, "-c", "256", "-p", prompt),
                   "603 tokens, but the context holds 256");

    const char *cut = tiny_gguf_write(counting_model_build(NULL), "cut.gguf");
    assert_int_equal(truncate(cut, 100000), 0);
    assert_refused(COMPLETE("-p", "Go", "-m", cut), "incomplete");
}

static void a_full_disk_is_an_error(void **state) {
    (void)state;
    const int full = open("/dev/full", O_RDWR | O_CLOEXEC);
    assert_int_equal(program_wait(program_start(ARGV("llama-completion", "-m", counter, "-p", "Go"), full, full, full)),
                     1);
    close(full);
}

static void an_interrupt_ends_endless_text(void **state) {
    (void)state;
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    const pid_t process = program_start(
        ARGV("llama-completion", "-m", counter, "-p", "Go", "--no-display-prompt", "--ignore-eos", "--context-shift"),
        STDIN_FILENO, ends[1], STDERR_FILENO);
    close(ends[1]);
    char text[4096];
    assert_true(read(ends[0], text, sizeof text) > 0);
    kill(process, SIGINT);
    while (read(ends[0], text, sizeof text) > 0) continue;
    assert_int_equal(program_wait(process), 130);
    close(ends[0]);
}

static void grammars_and_schemas_constrain_a_random_model(void **state) {
    (void)state;
    static const char gbnf[] = "\xEF\xBB\xBF# words\r\nroot ::= word word\r\n\r\nword ::= \"中😀\"\r\n";
    static const char schema[] = "\xEF\xBB\xBF{\r\n\"enum\": [\"é\", 7],\r\n\"type\": \"string\"}\r\n";
    assert_string_equal(output_of(GREEDY("--grammar", "root ::= \"yes\"")), "yes");
    assert_string_equal(output_of(GREEDY("--grammar-file", test_write_file("g", gbnf, strlen(gbnf)))), "中😀中😀");
    assert_string_equal(output_of(GREEDY("-jf", test_write_file("s", schema, strlen(schema)))), "\"é\"");
    assert_in_range(atoi(output_of(GREEDY("-j", "{\"type\":\"integer\",\"minimum\":98,\"maximum\":102}"))), 98, 102);
    assert_refused(GREEDY("--grammar", "root ::= x"), "line 1, column 10");
    assert_refused(GREEDY("--grammar-file", test_write_file("empty", "", 0)), "the grammar is empty");
    assert_refused(GREEDY("-j", "{\"type\":"), "JSON schema: line 1");
    assert_refused(GREEDY("-j", "{}", "--grammar", "root ::= ."), "either");
}

static void a_prompt_cache_is_reused_and_never_clobbers_another_file(void **state) {
    (void)state;
    const char *plain = output_of(GREEDY("--spec-type", "none")), *cache = test_scratch_path("cache");
    assert_refused(GREEDY("--prompt-cache", cache, "--prompt-cache-ro"), "No such file");
    const struct run cold = GREEDY("--prompt-cache", cache, "--perf"), warm = GREEDY("--prompt-cache", cache, "--perf");
    assert_string_equal(output_of(cold), plain);
    assert_string_equal(output_of(warm), plain);
    assert_lacks(cold.err, "cached");
    assert_contains(warm.err, "prompt: 1 token ");
    assert_refused(COUNT("--prompt-cache", cache), "other weights");
    assert_refused(GREEDY("--prompt-cache", seeded), "not a state");

    const struct run drafted = GREEDY("-md", seeded, "--draft-p-min", "0", "--perf");
    assert_string_equal(output_of(drafted), plain);
    assert_contains(drafted.err, "drafted");
    assert_refused(GREEDY("--spec-type", "draft-mtp"), "found 'draft-mtp'");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prints_the_prompt_and_its_continuation_and_nothing_else),
        cmocka_unit_test(ends_at_the_end_token_a_count_or_a_stop_string),
        cmocka_unit_test(grammars_and_schemas_constrain_a_random_model),
        cmocka_unit_test(a_prompt_cache_is_reused_and_never_clobbers_another_file),
        cmocka_unit_test(a_full_context_ends_with_a_warning_or_shifts),
        cmocka_unit_test(a_prompt_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(settings_of_speed_change_no_text),
        cmocka_unit_test(a_seed_repeats_a_sample),
        cmocka_unit_test(every_cache_type_runs),
        cmocka_unit_test(variables_set_what_flags_do_not),
        cmocka_unit_test(reports_go_to_their_streams),
        cmocka_unit_test(mistakes_get_one_line),
        cmocka_unit_test(a_full_disk_is_an_error),
        cmocka_unit_test(an_interrupt_ends_endless_text),
    };
    return cmocka_run_group_tests(tests, write_models, NULL);
}
