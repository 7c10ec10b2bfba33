/* Turns Ctrl-C into a request that long work polls. A second Ctrl-C before the first is cleared ends the program. */
#pragma once

#include <stdbool.h>

void interrupt_catch(void);
void interrupt_release(void);

/* Treats SIGTERM and SIGHUP like Ctrl-C, for a program that has an unfinished file to remove. */
void interrupt_catch_with_termination(void);

bool interrupt_pending(void);
void interrupt_clear(void);

/* interrupt_pending in the shape of a ggml_abort_callback. */
bool interrupt_abort_callback(void *unused);
