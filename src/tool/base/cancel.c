// Holds the signal policy that the command line installs. Inside another program there is none, and
// only the caller's own callback can cancel a job.
#include "base/cancel.h"

#include <signal.h>

static const SignalPolicy *signal_policy;

void cancel_set_signal_policy(const SignalPolicy *policy) {
    signal_policy = policy;
}

bool cancel_has_signal_policy(void) {
    return signal_policy != NULL;
}

static void release_signals(void *unused) {
    (void)unused;
    signal_policy->release();
}

void cancel_hold_signals(Arena *arena) {
    if (!signal_policy)
        return;
    signal_policy->hold();
    arena_own(arena, 0, release_signals);
}

int cancel_signal(const Diag *diag) {
    if (diag->is_cancelled && diag->is_cancelled(diag->cancel_data))
        return SIGTERM;
    return signal_policy ? signal_policy->waiting_signal() : 0;
}
