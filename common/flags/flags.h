/* A program's flags as rows of tables. They yield parsing, environment variables, --help and --completion-bash.
 *
 *     static const struct flag flags[] = {
 *         {"-o --outfile", "FILE", "where to write", FLAG_FIELD(struct options, path)},
 *         {"-t --threads", "N", "threads", FLAG_FIELD(struct options, threads), FLAG_RANGE(1, 64), .env = "THREADS"},
 *         {"--mmap", NULL, "map the file", FLAG_FIELD(struct options, mmap), .negations = "--no-mmap"},
 *     };
 *     const struct flag_group groups[] = {FLAG_GROUP("Options", flags, &options)};
 *     const struct command command = {"llama-demo", "[options]", "Shows flags.", groups, GGML_COUNTOF(groups)};
 *     tool_start(&command, argc, argv);
 *     return tool_finish(run(&options));
 */
#pragma once

#include "util/text.h"

enum { FLAG_MAX_VALUES = 256 };

/* Filled from "1,2", "1-4", "0-64+16" or "1-64*2", or from a list of choices. The flag may repeat. */
struct flag_numbers {
    int32_t values[FLAG_MAX_VALUES];
    size_t count;
    bool given; /* until then, `values` are the defaults */
};

/* Gains a value each time that its flag is given. */
struct flag_strings {
    const char *values[FLAG_MAX_VALUES];
    size_t count;
};

/* A list of these ends with a NULL name. */
struct flag_choice {
    const char *name;
    int32_t value;
};

enum flag_mode { FLAG_AUTO, FLAG_ON, FLAG_OFF };
extern const struct flag_choice flag_on_off_auto[];

enum flag_kind {
    FLAG_CUSTOM, /* passed to `apply`; without one it is accepted and has no effect */
    FLAG_BOOL,
    FLAG_INT32,
    FLAG_UINT32, /* also takes -1, for the largest value */
    FLAG_FLOAT,
    FLAG_STRING,
    FLAG_NUMBERS,
    FLAG_STRINGS,
};

struct flag {
    const char *names; /* spellings separated by spaces; NULL takes the arguments that are not flags */
    /* Two names in `value`, with a space between, take two arguments. */
    const char *value; /* the value's name in --help; NULL for a switch; in [brackets] if a choice may be left out */
    const char *help;  /* the choices and the field's default are added to it, unless it says "default" itself */
    enum flag_kind kind;
    size_t offset;
    double min, max;                   /* both zero: any number */
    const struct flag_choice *choices; /* the names that an integer or enum field takes, in any letter case */
    const char *negations;             /* spellings that clear a switch */
    const char *env;                   /* a variable that sets the flag unless the command line does */
    bool (*apply)(void *options, const char *value);
};

/* The field's type decides how the value is read. Strings point into argv or the environment. */
/* clang-format off */
#define FLAG_FIELD(type, field)                                                                                        \
    .offset = offsetof(type, field),                                                                                   \
    .kind = _Generic(((type *)0)->field, bool: FLAG_BOOL, int32_t: FLAG_INT32, uint32_t: FLAG_UINT32,                  \
                     float: FLAG_FLOAT, const char *: FLAG_STRING, struct flag_numbers: FLAG_NUMBERS,                  \
                     struct flag_strings: FLAG_STRINGS)
#define FLAG_GROUP(title, table, options) {title, table, GGML_COUNTOF(table), options, NULL}
/* clang-format on */
#define FLAG_RANGE(lowest, highest) .min = (lowest), .max = (highest)
#define FLAG_AT_LEAST(lowest) FLAG_RANGE(lowest, INT32_MAX)
#define FLAG_IGNORED .kind = FLAG_CUSTOM

/* A table, and the struct that its offsets refer to. The struct holds the defaults before parsing. */
struct flag_group {
    const char *title;
    const struct flag *flags;
    size_t n_flags;
    void *options;
    bool *given; /* optional: an entry per flag, set if the command line or the environment gives it */
};

struct command {
    const char *name;
    const char *usage; /* what follows the name */
    const char *summary;
    const struct flag_group *groups;
    size_t n_groups;
};

/* Reads the arguments after argv[0], then the environment. "--flag=value" works, "_" may stand for "-" in a long
 * flag, and "--" ends the flags. An unknown flag's error suggests the nearest one. */
bool flags_parse(const struct command *command, int argc, char *const *argv);

bool flags_write_help(const struct command *command, struct text *out);
bool flags_write_bash_completion(const struct command *command, struct text *out);
