// What the fatweld command does about a signal that would end it.
//
// With nothing to clean up, it ends at once. While a temporary folder or a child program exists,
// the signal waits: the children get it, and the job fails and unwinds. When the last of those is
// gone, the process ends by that same signal, so that its parent sees the true cause.
#include "base/cancel.h"
#include "cli/cli.h"

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>

// The value of `holds` once the process has begun to end. No hold can be taken after that.
#define ENDING INT_MIN

static atomic_int holds, latest_signal;

static void end_by_signal(void) {
    int number = latest_signal;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    (void)signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL); // take_signal leaves it blocked
    (void)raise(number);
}

static void end_unless_held(void) {
    int none = 0;
    if (latest_signal && atomic_compare_exchange_strong(&holds, &none, ENDING))
        end_by_signal();
}

static void hold(void) {
    if (holds++ < 0)
        end_by_signal();
}

static void release(void) {
    holds--;
    end_unless_held();
}

static int waiting_signal(void) {
    return latest_signal;
}

static void take_signal(int number, siginfo_t *sender, void *interrupted) {
    (void)sender;
    // It stays blocked after we return, so that repeats cannot keep restarting a system call.
    sigaddset(&((ucontext_t *)interrupted)->uc_sigmask, number);
    latest_signal = number;
    end_unless_held();
}

void signals_install(void) {
    static const int ending_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXFSZ};
    static const SignalPolicy policy = {hold, release, waiting_signal};
    cancel_set_signal_policy(&policy);
    const struct sigaction caught = {.sa_sigaction = take_signal,
                                     .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        struct sigaction inherited;
        sigaction(ending_signals[i], NULL, &inherited);
        if (inherited.sa_handler != SIG_IGN) // an ignored one stays so, as nohup expects
            sigaction(ending_signals[i], &caught, NULL);
    }
    // If our parent ignores SIGCHLD, so do we, and the kernel would discard our children's
    // statuses.
    (void)signal(SIGCHLD, SIG_DFL);
}
