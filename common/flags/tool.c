#include "flags/tool.h"

#include <assert.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_GROUPS = 24 };

static struct general_options { bool help, version, completion, verbose, quiet; } general;

#define FIELD(name) FLAG_FIELD(struct general_options, name)
static const struct flag general_flags[] = {
    {"-h --help --usage", NULL, "print this help", FIELD(help)},
    {"--version", NULL, "print the version", FIELD(version)},
    {"--completion-bash", NULL, "print a completion script for bash to source", FIELD(completion)},
    {"-v --verbose --log-verbose", NULL, "print the libraries' whole log", FIELD(verbose)},
    {"--log-colors", "[on|off|auto]", "no effect: the log is plain", .choices = flag_on_off_auto},
    {"--log-prefix --log-timestamps", NULL, "no effect: the log is plain", FLAG_IGNORED,
     .negations = "--no-log-prefix --no-log-timestamps"},
    {"--log-disable", NULL, "print nothing but results and errors", FIELD(quiet)},
};

/* Errors are left out: the one that ends the program is printed once, by tool_finish. */
static void print_log(enum ggml_log_level level, const char *text, void *user_data) {
    (void)user_data;
    if (general.quiet || (!general.verbose && level != GGML_LOG_LEVEL_WARN)) return;
    fprintf(stderr, "%s%s", level == GGML_LOG_LEVEL_WARN ? "warning: " : "", text);
}

static bool print_version_or_completion(const struct command *command) {
    struct text text = {0};
    const bool ok = general.version ? text_printf(&text, "%s (Cria) %s\n", command->name, CRIA_VERSION)
                                    : flags_write_bash_completion(command, &text);
    if (ok) fputs(text.data, stdout);
    text_free(&text);
    return ok;
}

void tool_start(const struct command *command, int argc, char *const *argv) {
    struct flag_group groups[MAX_GROUPS];
    assert(command->n_groups < MAX_GROUPS);
    memcpy(groups, command->groups, command->n_groups * sizeof *groups);
    struct command whole = *command;
    whole.groups = groups;
    groups[whole.n_groups++] = (struct flag_group)FLAG_GROUP("General", general_flags, &general);

    /* Written before parsing, while the fields still hold their defaults. */
    struct text help = {0};
    const bool ok = flags_write_help(&whole, &help) && flags_parse(&whole, argc, argv);
    if (general.help) fputs(help.data, stdout);
    text_free(&help);
    if (general.help) exit(tool_finish(true));
    if (!ok) {
        tool_print_error();
        exit(TOOL_EXIT_USAGE);
    }
    if (general.version || general.completion) exit(tool_finish(print_version_or_completion(&whole)));
    ggml_log_set(print_log, NULL);
}

void tool_print_error(void) {
    fflush(stdout);
    fputs("error: ", stderr);
    /* A message may quote a file or a server: keep it one line, and keep the terminal safe. */
    for (const char *c = ggml_last_error()->message; *c; c++) fputc((unsigned char)*c < ' ' ? ' ' : *c, stderr);
    fputc('\n', stderr);
}

int tool_refuse(const char *message) {
    ggml_set_error(GGML_ERROR_INVALID, "%s", message);
    tool_print_error();
    return TOOL_EXIT_USAGE;
}

int tool_finish(bool ok) {
    if (ok && (fflush(stdout) != 0 || ferror(stdout))) {
        ok = ggml_set_error(GGML_ERROR_IO, "cannot write the output: %s", strerror(errno));
    }
    if (ok) return EXIT_SUCCESS;
    if (ggml_last_error()->kind == GGML_ERROR_CANCELLED) return TOOL_EXIT_INTERRUPTED;
    tool_print_error();
    return EXIT_FAILURE;
}

void tool_note(const char *format, ...) {
    if (general.quiet) return;
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
}

bool tool_is_quiet(void) { return general.quiet; }
