// Whether the runtime can leave CUDA alone until the program's first launch.
#pragma once

#include "link/additions.h"

// Whether a unit calls a function that launches kernels, or another that the runtime must intercept
// if it is to wait. The first goes by the unit's string table alone.
bool activation_may_care_about(const Unit *unit);
bool activation_cares_about(const Unit *unit);
// Puts activation off until the first launch, if every launch can be intercepted.
void activation_put_off(Plan *plan, Additions *additions, const Units *taken,
                        const Strings *wrapped);
