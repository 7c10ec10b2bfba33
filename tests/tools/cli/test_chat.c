/* llama-cli from the outside: through pipes, and at a terminal. */
#include <poll.h>
#include <pty.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/counting_model.h"
#include "support/program.h"
#include "util/file.h"

/* The counting model continues from the last message, so the reply shows what the message ended with. */
#define TEMPLATE "{% for m in messages %}{{ m.content }}{% endfor %}"
/* Fails with the conversation, at the message "show". */
#define SHOWING_TEMPLATE                                                                                               \
    "{% if messages[-1].content.endswith('show') %}{{ raise_exception(messages | map(attribute='content') | list) }}"  \
    "{% endif %}{{ messages[0].content }}"

static const char *counter;

#define CHAT(input, ...) RUN_WITH_INPUT(input, "llama-cli", "-t", "1", "-m", counter, __VA_ARGS__)
#define SHOWN(input, ...) CHAT(input, "--chat-template", SHOWING_TEMPLATE, "-n", "1", __VA_ARGS__).err

static int write_model(void **state) {
    (void)state;
    counter = tiny_gguf_write(counting_model_build(TEMPLATE), "counter.gguf");
    return 0;
}

static void a_single_turn_prints_the_reply_and_its_speed_apart(void **state) {
    (void)state;
    const struct run run = CHAT("", "-st", "-p", "Go", "-n", "3");
    assert_string_equal(output_of(run), " w259 w260 w261\n");
    assert_contains(run.err, "reply: 3 tokens at ");
    assert_string_equal(output_of(CHAT("two\nlines", "-st", "-n", "1")), " w259\n");
    assert_string_equal(CHAT("", "-st", "-p", "Go", "--no-show-timings").err, "");
}

static void each_line_is_a_turn_that_reuses_the_last(void **state) {
    (void)state;
    const struct run run = CHAT("\xEF\xBB\xBFone\r\n\r\ntwo\r\n", "-n", "2");
    assert_string_equal(output_of(run), " w259 w260\n w259 w260\n");
    assert_contains(run.err, "cached");
    assert_contains(SHOWN("\xEF\xBB\xBFone\r\n\r\ntwo\\\nshow\r\n", "-sys", "S"),
                    "['S', 'one', ' w259', 'two\\nshow']");
}

static void commands_edit_the_conversation(void **state) {
    (void)state;
    assert_contains(SHOWN("a\nb\n/undo\n/regen\n/system T\nshow\n", "-sys", "S"), "['T', 'a', ' w259', 'show']");
    char *input = ggml_heap_printf("a\n/clear\n/read %s\nshow\n", test_write_file("note.txt", "note\r\n", 6));
    assert_contains(SHOWN(input, "-cnv"), "['note\\n\\nshow']");
    free(input);
    assert_string_equal(output_of(CHAT("/exit\nunread\n", "-cnv")), "");
}

static void reasoning_goes_to_stderr(void **state) {
    (void)state;
    const struct run run = CHAT("", "-st", "-p", "Go", "-n", "2", "--chat-template", "{{ '<think>' }}");
    assert_string_equal(output_of(run), "\n");
    assert_contains(run.err, "w259 w260");
}

static void a_long_chat_forgets_its_oldest_turns(void **state) {
    (void)state;
#define LINE "a line that takes forty tokens or so to say\n"
    const struct run run = CHAT(LINE LINE LINE LINE LINE, "-c", "128", "-n", "1");
    assert_string_equal(output_of(run), " w259\n w259\n w259\n w259\n w259\n");
    assert_contains(run.err, "forgetting");
}

static void mistakes_get_one_line(void **state) {
    (void)state;
    struct text model = {0};
    assert_ok(file_read(counter, SIZE_MAX, &model));
    assert_refused(RUN("llama-cli", "-m", test_write_file("cut.gguf", model.data, model.size / 2)), "incomplete");
    text_free(&model);
    assert_refused(RUN("llama-cli", "-m", "absent.gguf"), "absent.gguf");
    assert_refused(RUN("llama-cli", "-m", test_write_file("text.gguf", LINE, strlen(LINE))), "GGUF");
    assert_refused(CHAT("", "--override-kv", "general.architecture=str:alpaca"), "alpaca");
    assert_refused(CHAT("", "--sytem-prompt", "x"), "--system-prompt");
    assert_refused(CHAT(LINE LINE LINE LINE, "-st", "-c", "64"), "context holds 64");
    assert_refused(CHAT("", "-st"), "empty");
    assert_refused(CHAT("/nope\n", "-cnv"), "/nope");
    assert_refused(CHAT("", "--chat-template", "chatlm"), "built-in");
    assert_refused(CHAT("", "--chat-template", "\n{% if %}"), "line 2");
    assert_refused(CHAT("", "--chat-template-file", "absent.jinja"), "absent.jinja");
    assert_refused(CHAT("", "--chat-template-kwargs", "[1]"), "JSON object");
}

struct terminal {
    int keyboard;
    pid_t process;
    struct text screen;
    size_t seen;
};

static struct terminal open_terminal(const char *const *argv) {
    struct terminal terminal = {0};
    int device;
    setenv("TERM", "xterm", true);
    assert_int_equal(openpty(&terminal.keyboard, &device, NULL, NULL, &(struct winsize){24, 200, 0, 0}), 0);
    terminal.process = program_start(argv, device, device, device);
    close(device);
    assert_ok(text_append_string(&terminal.screen, ""));
    return terminal;
}

static void wait_for(struct terminal *terminal, const char *text) {
    const char *found;
    while (!(found = strstr(terminal->screen.data + terminal->seen, text))) {
        char bytes[4096];
        const bool ready = poll(&(struct pollfd){terminal->keyboard, POLLIN, 0}, 1, 300 * 1000) > 0;
        const ssize_t size = ready ? read(terminal->keyboard, bytes, sizeof bytes) : 0;
        if (size <= 0) test_fail("no \"%s\" in \"%s\"", text, terminal->screen.data + terminal->seen);
        assert_ok(text_append(&terminal->screen, bytes, size));
    }
    terminal->seen = found - terminal->screen.data + strlen(text);
}

static void press(struct terminal *terminal, const char *keys) {
    assert_int_equal(write(terminal->keyboard, keys, strlen(keys)), strlen(keys));
}

/* Keys count as keys only once the editor has left the terminal's line mode. */
static void type_at_prompt(struct terminal *terminal, const char *keys) {
    wait_for(terminal, "> ");
    for (struct termios modes; tcgetattr(terminal->keyboard, &modes) == 0 && modes.c_lflag & ICANON;) usleep(1000);
    press(terminal, keys);
}

static void leave(struct terminal *terminal) {
    type_at_prompt(terminal, "\004");
    assert_int_equal(program_wait(terminal->process), 0);
    close(terminal->keyboard);
    text_free(&terminal->screen);
}

#define TERMINAL(...) open_terminal(ARGV("llama-cli", "-t", "1", "-m", counter, __VA_ARGS__))

static void lines_can_be_edited_pasted_and_recalled_in_a_later_run(void **state) {
    (void)state;
    struct terminal terminal = TERMINAL("--chat-template", SHOWING_TEMPLATE);
    type_at_prompt(&terminal, "showx\177\001é \r");
    wait_for(&terminal, "['é show']");
    type_at_prompt(&terminal, "\033[200~one\rshow\033[201~\r");
    wait_for(&terminal, "['one\\nshow']");
    leave(&terminal);

    terminal = TERMINAL("--chat-template", SHOWING_TEMPLATE);
    type_at_prompt(&terminal, "\033[A\033[A\r");
    wait_for(&terminal, "['é show']");
    type_at_prompt(&terminal, "\022one\r");
    wait_for(&terminal, "['one\\nshow']");
    leave(&terminal);
}

static void ctrl_c_stops_the_reply_and_not_the_program(void **state) {
    (void)state;
    struct terminal terminal = TERMINAL("--ignore-eos", "--context-shift");
    for (int turn = 0; turn < 2; turn++) {
        type_at_prompt(&terminal, "Go\r");
        wait_for(&terminal, "w260");
        press(&terminal, "\003");
        wait_for(&terminal, "[interrupted]");
    }
    leave(&terminal);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_single_turn_prints_the_reply_and_its_speed_apart),
        cmocka_unit_test(each_line_is_a_turn_that_reuses_the_last),
        cmocka_unit_test(commands_edit_the_conversation),
        cmocka_unit_test(reasoning_goes_to_stderr),
        cmocka_unit_test(a_long_chat_forgets_its_oldest_turns),
        cmocka_unit_test(mistakes_get_one_line),
        cmocka_unit_test(lines_can_be_edited_pasted_and_recalled_in_a_later_run),
        cmocka_unit_test(ctrl_c_stops_the_reply_and_not_the_program),
    };
    return cmocka_run_group_tests(tests, write_model, NULL);
}
