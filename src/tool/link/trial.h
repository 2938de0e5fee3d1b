// A link that is only made to see which archive members it takes, and which types link-time
// optimisation leaves.
#pragma once

#include "link/linker.h"
#include "typeinfo/linked_types.h"

// Whether it matters which members are taken.
bool trial_is_needed(const Inputs *inputs);
// Runs the trial, and sets is_left_out on each unit. If lto_types is not null, it also gets the
// type info in the trial's output.
bool trial_run(Linker *linker, LinkedTypes *lto_types, int *status);
