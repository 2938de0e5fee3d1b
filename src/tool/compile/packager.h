// Does the work of the driver's step that wraps device objects as offload binaries. That program
// spends nearly all of its time loading LLVM.
#pragma once

#include "base/diag.h"
#include "base/text.h"

// Sets is_done if this is the packager's step, in the form that flang 22 gives it.
bool packager_stand_in(Arena *arena, const Strings *step, bool *is_done, Diag *diag);
