#include "support/test.h"

#include <stdlib.h>
#include <string.h>

#include "flags/flags.h"

enum shade { LIGHT, DARK };

struct options {
    const char *input, *name;
    bool map;
    int32_t threads;
    uint32_t seed;
    float heat;
    enum shade shade, frame;
    struct flag_numbers sizes;
    struct flag_strings stops;
};

static const struct flag_choice shades[] = {{"dark", DARK}, {"light", LIGHT}, {NULL, 0}};

#define FIELD(name) FLAG_FIELD(struct options, name)
static const struct flag flags[] = {
    {NULL, "INPUT", "what to read", FIELD(input)},
    {"--name", "TEXT", "a name", FIELD(name)},
    {"--map", NULL, "map it", FIELD(map), .negations = "-nm --no-map", .env = "TEST_MAP"},
    {"-t --thread-count", "N", "workers", FIELD(threads), FLAG_RANGE(1, 8), .env = "TEST_THREADS"},
    {"--seed", "N", "a seed", FIELD(seed)},
    {"--heat", "X", "warmth", FIELD(heat), FLAG_AT_LEAST(0)},
    {"--shade", "NAME", "the shade", FIELD(shade), .choices = shades},
    {"--frame", "[dark|light]", "the frame", FIELD(frame), .choices = shades},
    {"--sizes", "N,...", "sizes", FIELD(sizes), FLAG_AT_LEAST(0)},
    {"--stop", "TEXT", "a stop", FIELD(stops), .env = "TEST_STOP"},
    {"--old", "N", "has no effect", FLAG_IGNORED},
};

static struct options options;
static const struct flag_group group = FLAG_GROUP("Options", flags, &options);
static const struct command command = {"demo", "[options] INPUT", "Shows flags.", &group, 1};

static void reset(void) {
    options = (struct options){.map = true, .threads = 2, .heat = 0.5F, .sizes = {{7}, 1, false}};
}

static bool parse(const char *line) {
    static char copy[256];
    char *argv[32] = {"demo"}, *rest = copy;
    int argc = 1;
    snprintf(copy, sizeof copy, "%s", line);
    while (*line && rest) argv[argc++] = strsep(&rest, " ");
    reset();
    return flags_parse(&command, argc, argv);
}

static void every_kind_reaches_its_field(void **state) {
    (void)state;
    assert_ok(parse("--name=a=b -nm --thread_count 8 --seed -1 --heat 1.5 --frame --shade DARK --stop -x --stop y "
                    "--old 3 -- -file"));
    assert_string_equal(options.name, "a=b");
    assert_false(options.map);
    assert_int_equal(options.threads, 8);
    assert_int_equal(options.seed, UINT32_MAX);
    assert_true(options.heat == 1.5F && options.shade == DARK && options.frame == DARK);
    assert_int_equal(options.stops.count, 2);
    assert_string_equal(options.stops.values[0], "-x");
    assert_string_equal(options.input, "-file");
}

static void lists_take_ranges_and_replace_their_defaults(void **state) {
    (void)state;
    static const int32_t want[] = {9, 1, 2, 3, 0, 16, 32, 2, 6, 18};
    assert_ok(parse("--sizes 9,1-3 --sizes 0-40+16,2-20*3"));
    assert_int_equal(options.sizes.count, GGML_COUNTOF(want));
    assert_memory_equal(options.sizes.values, want, sizeof want);
    assert_false(parse("--sizes 0-256"));
    assert_error(GGML_ERROR_LIMIT, "--sizes: more than 256 values");
}

static void the_command_line_wins_over_the_environment(void **state) {
    (void)state;
    setenv("TEST_MAP", "false", 1);
    setenv("TEST_THREADS", "many", 1);
    setenv("TEST_STOP", "unused", 1);
    assert_ok(parse("-t 3 --stop used"));
    assert_false(options.map);
    assert_int_equal(options.threads, 3);
    assert_int_equal(options.stops.count, 1);
    assert_false(parse(""));
    assert_error(GGML_ERROR_INVALID, "TEST_THREADS: expected a whole number, found 'many'");
    unsetenv("TEST_MAP");
    unsetenv("TEST_THREADS");
    unsetenv("TEST_STOP");
}

static void mistakes_name_the_flag_and_the_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"--haet 1", "unknown flag '--haet'; did you mean '--heat'?"},
        {"-shade dark", "did you mean '--shade'?"},
        {"--nomap", "did you mean '--no-map'?"},
        {"--zebra", "unknown flag '--zebra'; see demo --help"},
        {"-t", "-t needs a value: N"},
        {"-t 9", "-t: expected at most 8, found 9"},
        {"-t 2x", "expected a whole number, found '2x'"},
        {"--seed 4294967296", "expected at most 4294967295"},
        {"--heat nan", "expected a number, found 'nan'"},
        {"--heat 0,5", "expected a number, found '0,5'"},
        {"--heat -1", "expected at least 0, found -1"},
        {"--shade grey", "expected one of dark, light, found 'grey'"},
        {"--map=1", "--map takes no value"},
        {"--sizes 1,,2", "found ''"},
        {"--sizes 0-8*2", "rising range, found '0-8*2'"},
        {"--sizes 4-2", "rising range"},
        {"--sizes 1-99999999999999999999", "expected at most 2147483647"},
        {"a b", "unexpected argument 'b'"},
    };
    for (size_t i = 0; i < GGML_COUNTOF(cases); i++) {
        assert_false(parse(cases[i][0]));
        assert_error(GGML_ERROR_INVALID, cases[i][1]);
    }
}

static void random_lists_parse_within_range_or_explain(void **state) {
    (void)state;
    static const char alphabet[] = "0123456789999,,--+*";
    struct test_rng rng = {7};
    for (int round = 0; round < 5000; round++) {
        char line[40] = "--sizes=";
        for (size_t i = 8, end = 9 + test_random_below(&rng, 24); i < end; i++) {
            line[i] = alphabet[test_random_below(&rng, sizeof alphabet - 1)];
        }
        if (!parse(line)) {
            assert_non_null(strstr(ggml_last_error()->message, "--sizes: "));
            continue;
        }
        assert_in_range(options.sizes.count, 1, FLAG_MAX_VALUES);
        for (size_t i = 0; i < options.sizes.count; i++) assert_true(options.sizes.values[i] >= 0);
    }
}

static void help_shows_choices_defaults_and_variables(void **state) {
    (void)state;
    struct text help = {0};
    reset();
    assert_ok(flags_write_help(&command, &help));
    assert_non_null(strstr(help.data, "usage: demo [options] INPUT\n\nShows flags.\n\nOptions\n  INPUT  "));
    assert_non_null(strstr(help.data, "\n  -t, --thread-count N              workers (default: 2) [TEST_THREADS]\n"));
    assert_non_null(strstr(help.data, "\n  --map, -nm, --no-map              map it (default: on) [TEST_MAP]\n"));
    assert_non_null(strstr(help.data, "the shade: dark, light (default: light)\n"));
    text_free(&help);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_reaches_its_field),
        cmocka_unit_test(lists_take_ranges_and_replace_their_defaults),
        cmocka_unit_test(the_command_line_wins_over_the_environment),
        cmocka_unit_test(mistakes_name_the_flag_and_the_cause),
        cmocka_unit_test(random_lists_parse_within_range_or_explain),
        cmocka_unit_test(help_shows_choices_defaults_and_variables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
