// With FATWELD_LOG=1, a note says what each step of a compilation or a link took.
#pragma once

#include "base/diag.h"

// In seconds. All processes have the same clock.
double timing_now(void);
bool timing_is_wanted(void);
void timing_note(Diag *diag, const char *step, double seconds);
