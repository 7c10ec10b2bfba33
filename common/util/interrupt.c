#include "util/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_bool pending;

static void note_interrupt(int number) {
    if (!atomic_exchange(&pending, true)) return;
    signal(number, SIG_DFL);
    raise(number);
}

/* Without SA_RESTART, so that a read from the terminal returns. */
void interrupt_catch(void) { sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt}, NULL); }

void interrupt_catch_with_termination(void) {
    struct sigaction hangup;
    interrupt_catch();
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = note_interrupt}, NULL);
    /* Under nohup it stays ignored. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) {
        sigaction(SIGHUP, &(struct sigaction){.sa_handler = note_interrupt}, NULL);
    }
}

void interrupt_release(void) { signal(SIGINT, SIG_DFL); }

bool interrupt_pending(void) { return atomic_load(&pending); }

void interrupt_clear(void) { atomic_store(&pending, false); }

bool interrupt_abort_callback(void *unused) {
    (void)unused;
    return interrupt_pending();
}
