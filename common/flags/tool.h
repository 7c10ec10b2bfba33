/* How every program starts and ends. Results go to stdout, and all else to stderr. */
#pragma once

#include "flags/flags.h"

enum { TOOL_EXIT_USAGE = 2, TOOL_EXIT_INTERRUPTED = 130 };

/* Parses the flags, with -h, -v, --version, --log-disable and --completion-bash added, and sends the libraries'
 * warnings to stderr. Ends the program after a mistake, and after a flag that only prints. */
void tool_start(const struct command *command, int argc, char *const *argv);

/* Returns the exit status. Unless `ok` and stdout was written whole, it first prints the error as one line. */
int tool_finish(bool ok);

/* Prints a mistake in the command line as an error, and returns the exit status for that. */
int tool_refuse(const char *message);

/* Prints the latest error as one line, for a program that carries on. */
void tool_print_error(void);

/* Prints a line for the user on stderr, unless --log-disable was given. */
void tool_note(const char *format, ...) GGML_ATTRIBUTE_FORMAT(1, 2);
bool tool_is_quiet(void);
