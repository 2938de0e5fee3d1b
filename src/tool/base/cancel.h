// Stopping a job early. The job fails at its next check, and its arenas clean up as it unwinds.
//
// There are two ways to ask for that. A caller of the library cancels one call, through that call's
// Diag. The fatweld command, whose process is its own, cancels everything when a signal arrives.
// Nothing outside src/tool/cli blocks, catches or raises a signal.
#pragma once

#include "base/diag.h"

// How the fatweld command learns when a signal has to wait, and tells us that one is waiting.
// Each function may be called on any thread.
typedef struct {
    void (*hold)(void);    // something now exists that would outlive the process
    void (*release)(void); // one such thing is gone
    int (*waiting_signal)(void);
} SignalPolicy;

// To be called once, before any job starts, and only by a program that owns its process.
void cancel_set_signal_policy(const SignalPolicy *policy);
// False in libfatweld, which is a guest in another program's process.
bool cancel_has_signal_policy(void);

// Asks the policy, if there is one, not to end the process before this arena is freed.
void cancel_hold_signals(Arena *arena);

// The signal that the job's child programs should get because it is cancelled; or 0 if it is not.
int cancel_signal(const Diag *diag);
