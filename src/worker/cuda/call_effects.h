// Repeats on a caller's memory what a function does to its outer areas.
#pragma once

#include "worker/cuda/areas.h"

// `arguments` has one entry for each of the callee's parameters: the address at which that
// argument's bytes lie. What the callee returns is added to `result`. Caller and callee may be the
// same function.
void call_effects_apply(Memory *caller, const Memory *callee, const Facts *returned,
                        const Facts *arguments, Facts *result);
